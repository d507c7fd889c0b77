//! Reads a tasks file, as people save them.
//!
//! A [`DataFile`] is CSV, TSV, JSON, JSON lines or a workbook. It gives [`Row`]s of named fields. In a
//! table, a *record* is a line of cells before the `header` has named them. A file may also be
//! one of the `logs`, whose records are calls to a model.

mod delimited;
mod header;
mod json;
mod logs;
mod quotes;
mod table;
mod workbook;

use std::fmt;
use std::io::{self, BufReader, Read};
use std::path::Path;

use bytesize::ByteSize;
use encoding_rs::Encoding;
use serde_json::{Map, Value};

pub use self::logs::{LogFormat, LogSource, log_column};
use crate::error::{Error, ErrorContext, Result};
use crate::text::{self, regex};
use crate::types::Split;

const MAX_FILE_SIZE: ByteSize = ByteSize::gb(1);

/// What one message to a sandbox may hold.
const MAX_ROW_SIZE: ByteSize = ByteSize::mib(4);

/// One line of a log may hold thousands of calls.
const MAX_LOG_RECORD_SIZE: ByteSize = ByteSize::mib(256);

/// Enough of a text file to tell its layout by.
const SAMPLE: ByteSize = ByteSize::kib(256);

/// A file of rows.
#[derive(Clone, Copy)]
pub struct DataFile<'a> {
    pub path: &'a Path,
    /// Of a workbook.
    pub sheet: Option<&'a str>,
    /// Of a text file that is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// The columns that will be read. They tell the header from a title above it.
    pub wanted: &'a [&'a str],
    /// More names that a header often has, for the same purpose.
    pub usual: &'a [&'a str],
    pub log: Option<LogSource<'a>>,
}

/// An empty cell is null.
pub struct Row {
    pub place: RowPosition,
    pub fields: Map<String, Value>,
    /// Where the file itself is divided into splits.
    pub split: Option<Split>,
}

/// Where a row is, written to follow its file's name.
#[derive(Debug, Clone, Copy)]
pub enum RowPosition {
    Line(u64),
    Item(u64),
}

impl fmt::Display for RowPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, ":{number}"),
            Self::Item(number) => write!(f, ", item {number}"),
        }
    }
}

/// The split that a public data set means by a name such as `dev`, `oos_test` or `train-0.csv`.
pub fn split_named(name: &str) -> Option<Split> {
    let split = |word| match word {
        "train" | "training" => Some(Split::Train),
        "search" => Some(Split::Search),
        "val" | "valid" | "validation" | "dev" => Some(Split::Validation),
        "test" | "testing" => Some(Split::Test),
        _ => None,
    };
    let name = name.to_lowercase();
    regex!("[a-z]+").find_iter(&name).filter_map(|word| split(word.as_str())).last()
}

/// The encoding that a label such as `windows-1252` or `shift_jis` names.
pub fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::Input(format!(
            "`{label}` is not an encoding; name one such as windows-1252, shift_jis, gbk or utf-16le"
        ))
    })
}

impl Row {
    pub fn new(place: RowPosition, fields: Map<String, Value>) -> Self {
        Self { place, fields, split: None }
    }

    /// By its exact name, or else by one that differs only in case and spacing.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.find(name).filter(|value| !value.is_null())
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn find(&self, name: &str) -> Option<&Value> {
        let alike = || {
            let name = text::loosen(name);
            self.fields.iter().find(|(key, _)| text::loosen(key) == name).map(|(_, value)| value)
        };
        self.fields.get(name).or_else(alike)
    }
}

type RowSink<'a> = &'a mut dyn FnMut(Row) -> Result<()>;

impl DataFile<'_> {
    /// Hands over one row at a time.
    pub fn read(self, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        match self.log {
            Some(log) => logs::read(self, log, &mut take),
            None => self.records(&mut take),
        }
    }

    fn records(self, take: RowSink<'_>) -> Result<()> {
        let failed = self.unreadable();
        if self.path.metadata().or_input(&failed)?.len() > MAX_FILE_SIZE.as_u64() {
            return Err(self.too_large());
        }
        let extension = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        let extension = extension.to_str().unwrap_or_default();
        match extension {
            "xlsx" | "xlsm" => return workbook::read(self, take),
            "xls" | "ods" | "numbers" | "parquet" | "gz" | "zip" => {
                return Err(self.wrong("save it as CSV, TSV, JSONL, JSON or xlsx"));
            }
            _ => {}
        }
        let (mut file, mut sample) = (self.open()?, Vec::new());
        file.by_ref().take(SAMPLE.as_u64()).read_to_end(&mut sample).or_input(&failed)?;
        if sample.contains(&0) {
            return Err(self.wrong(format_args!("it holds a NUL character, so {NOT_UTF8}")));
        }
        let whole = BufReader::new(io::Cursor::new(&sample).chain(file));
        let start = sample.trim_ascii_start();
        match extension {
            "jsonl" | "ndjson" if !start.starts_with(b"[") => json::lines(self, whole, take),
            "json" | "jsonl" | "ndjson" => json::document(self, whole, take),
            _ if start.starts_with(b"{\"") => json::lines(self, whole, take),
            _ => delimited::read(self, &sample, whole, take),
        }
    }

    fn open(self) -> Result<impl Read> {
        text::open(self.path, self.encoding).or_input(self.unreadable())
    }

    fn unreadable(self) -> String {
        format!("cannot read the tasks file {}", self.path.display())
    }

    pub fn wrong_at(self, place: RowPosition, problem: impl fmt::Display) -> Error {
        Error::Input(format!("{}{place}: {problem}", self.path.display()))
    }

    pub fn wrong(self, problem: impl fmt::Display) -> Error {
        Error::Input(format!("{}: {problem}", self.path.display()))
    }

    fn too_large(self) -> Error {
        let limit = MAX_FILE_SIZE.display().si();
        self.wrong(format_args!("it holds more than the limit of {limit}; take a sample of it"))
    }

    fn max_row_size(self) -> ByteSize {
        if self.log.is_some() { MAX_LOG_RECORD_SIZE } else { MAX_ROW_SIZE }
    }

    fn within_limit(self, place: RowPosition, bytes: usize) -> Result<()> {
        let limit = self.max_row_size();
        match bytes as u64 > limit.as_u64() {
            true => Err(self.wrong_at(
                place,
                format_args!(
                    "this row is over the limit of {limit}; put long texts in `resources`"
                ),
            )),
            false => Ok(()),
        }
    }
}

const NOT_UTF8: &str = "this is not UTF-8 text; name its encoding in tasks.encoding (for init, \
    --encoding), such as \"windows-1252\", or save it as UTF-8 (in Excel, \"CSV UTF-8\")";
