//! Finds the header among a table's first records, and names the cells under it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Place, Row, Source, Take};
use crate::error::Result;
use crate::text;

/// How many records are looked at to find the header.
pub const HEAD: usize = 50;

pub struct Record {
    line: u64,
    cells: Vec<String>,
}

impl Record {
    /// `None` for an empty row.
    pub fn new<'a>(line: u64, cells: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let clean = |cell: &str| cell.trim().replace("\r\n", "\n");
        let record = Self { line, cells: cells.into_iter().map(clean).collect() };
        (record.filled() > 0).then_some(record)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn likely_names(&self, likely: &[&str]) -> usize {
        let names: Vec<_> = self.cells.iter().map(|cell| text::loosen(cell)).collect();
        likely.iter().filter(|name| names.contains(&text::loosen(name))).count()
    }
}

/// How much like a table some records look. Greater is more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    /// A record holds two of the likely names.
    pub is_named: bool,
    /// Records that have the usual width, if that is two cells or more.
    pub regular: usize,
    width: usize,
}

impl Fit {
    pub fn of(head: &[Record], likely: &[&str]) -> Self {
        let (width, regular) = usual(head.iter().map(|record| record.cells.len()));
        Self {
            is_named: named(head, likely).is_some(),
            regular: regular * usize::from(width > 1),
            width,
        }
    }
}

/// The commonest of some widths, and how often it occurs.
fn usual(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::<_, usize>::new();
    widths.for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// One name alone could be a label, in a row of data.
fn named(head: &[Record], likely: &[&str]) -> Option<usize> {
    head.iter().position(|record| record.likely_names(likely) >= 2)
}

/// A title is narrower than the table. A header may leave an index column unnamed.
fn header_among(head: &[Record], likely: &[&str]) -> usize {
    let (width, _) = usual(head.iter().map(Record::filled));
    let is_wide = |record: &Record| record.filled() >= (width - 1).max(2).min(width);
    named(head, likely).or_else(|| head.iter().position(is_wide)).unwrap_or(0)
}

pub fn read(
    source: Source<'_>,
    mut records: impl Iterator<Item = Result<Record>>,
    take: Take<'_>,
) -> Result<()> {
    let head = records.by_ref().take(HEAD).collect::<Result<Vec<_>>>()?;
    let titles = header_among(&head, source.likely);
    let mut records = head.into_iter().skip(titles).map(Ok).chain(records);
    let Some(header) = records.next().transpose()? else { return Ok(()) };
    let names = names(source, &header)?;
    for record in records {
        let Record { line, cells } = record?;
        let place = Place::Line(line);
        // Files that were joined repeat their header.
        if cells == header.cells {
            continue;
        }
        if cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
            return Err(source.wrong_at(
                place,
                format_args!(
                    "this row has more cells than the {} of the header on line {}; put quotes \
                     around a cell that holds the separator, or name the column",
                    names.len(),
                    header.line
                ),
            ));
        }
        let value = |cell: String| if cell.is_empty() { Value::Null } else { cell.into() };
        let values = cells.into_iter().map(value).chain(std::iter::repeat(Value::Null));
        take(Row { place, fields: names.iter().cloned().zip(values).collect() })?;
    }
    Ok(())
}

fn names(source: Source<'_>, header: &Record) -> Result<Vec<String>> {
    let mut seen = BTreeMap::<_, usize>::new();
    let name = |(number, cell): (usize, &String)| {
        let key = text::loosen(cell);
        let is_wanted = || source.likely.iter().any(|name| text::loosen(name) == key);
        match *seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1) {
            _ if cell.is_empty() => Ok(format!("column {number}")),
            1 => Ok(text::squeeze(cell)),
            _ if is_wanted() => Err(source.wrong_at(
                Place::Line(header.line),
                format_args!("two columns are called `{cell}`; rename one"),
            )),
            count => Ok(format!("{cell} {count}")),
        }
    };
    (1..).zip(&header.cells).map(name).collect()
}
