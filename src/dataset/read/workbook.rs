//! One sheet of an xlsx workbook, each cell as Excel shows it.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use super::header::{HEAD, TableFit};
use super::table::{self, TableRecord};
use super::{DataFile, MAX_FILE_SIZE, RowPosition, RowSink};
use crate::error::{Error, Result};
use crate::text;

/// Excel's own limit.
const MAX_COLUMNS: usize = 16_384;

type Workbook = Xlsx<BufReader<File>>;

pub fn read(source: DataFile<'_>, take: RowSink<'_>) -> Result<()> {
    let mut book: Workbook =
        calamine::open_workbook(source.path).map_err(|cause| damaged(source, &cause))?;
    let sheet = choose(source, &mut book)?;
    table::read(source, records(source, &mut book, &sheet)?, take)
}

/// The sheet that was named, or else the only one that holds the tasks.
fn choose(source: DataFile<'_>, book: &mut Workbook) -> Result<String> {
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets =
        sheets.filter(|sheet| sheet.visible == SheetVisible::Visible || source.sheet.is_some());
    let names: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
    let mut fitting = Vec::new();
    for name in &names {
        let rank = match source.sheet {
            Some(wanted) => (text::loosen(wanted) == text::loosen(name), false),
            None => {
                let head = records(source, book, name)?.map_while(Result::ok).take(HEAD);
                let fit = TableFit::of(&head.collect::<Vec<_>>(), source);
                (fit.is_named, fit.regular > 1 || names.len() == 1)
            }
        };
        fitting.push((rank, name));
    }
    let best = fitting.iter().map(|(rank, _)| *rank).max().filter(|&rank| rank != (false, false));
    fitting.retain(|(rank, _)| Some(*rank) == best);
    match fitting.as_slice() {
        [(_, name)] => Ok((*name).clone()),
        _ => Err(source.wrong(format_args!(
            "say which sheet holds the tasks, with --sheet or tasks.sheet: {}",
            names.join(", ")
        ))),
    }
}

/// Cell by cell: a range would take memory for every empty cell up to the farthest.
fn records<'a>(
    source: DataFile<'a>,
    book: &'a mut Workbook,
    sheet: &str,
) -> Result<impl Iterator<Item = Result<TableRecord>> + use<'a>> {
    let date_system =
        if book.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    let mut reader = book.worksheet_cells_reader(sheet).map_err(|cause| damaged(source, &cause))?;
    let formats: Vec<_> = reader.styles().iter().map(number_format).collect();
    let mut total = 0;
    let mut cell = move || {
        let next = reader.next_cell_with_style_id().map_err(|cause| damaged(source, &cause))?;
        let Some((cell, style)) = next else { return Ok(None) };
        let format = formats.get(style).and_then(Option::as_ref);
        let shown = format.zip(number(cell.get_value()));
        let shown = shown.and_then(|(format, number)| format.try_format(number, &options).ok());
        let ((row, column), content) =
            (cell.get_position(), shown.unwrap_or_else(|| unformatted(cell.get_value())));
        let line = u64::from(row) + 1;
        source.within_limit(RowPosition::Line(line), content.len())?;
        total += content.len() as u64;
        if total > MAX_FILE_SIZE.as_u64() {
            return Err(source.too_large());
        }
        Ok(Some((line, (column as usize).min(MAX_COLUMNS), content)))
    };
    // Asked again after its last cell, the reader takes the rest of the file for a damaged sheet.
    let mut cells = std::iter::from_fn(move || cell().transpose()).fuse().peekable();
    let row = move || {
        let (line, column, content) = match cells.next()? {
            Ok(first) => first,
            Err(error) => return Some(Err(error)),
        };
        let mut row = vec![String::new(); column];
        row.push(content);
        let is_beside =
            |next: &Result<(u64, _, _)>| next.as_ref().is_ok_and(|peeked| peeked.0 == line);
        while let Some(Ok((_, column, content))) = cells.next_if(is_beside) {
            row.resize(column, String::new());
            row.push(content);
        }
        Some(Ok(TableRecord::new(line, row.iter().map(String::as_str))))
    };
    Ok(std::iter::from_fn(row).filter_map(Result::transpose))
}

/// `None` where the workbook leaves the form to its reader's locale, as with Excel's short date.
fn number_format(style: &Style) -> Option<NumberFormat> {
    let format =
        style.number_format.as_ref().filter(|format| !matches!(format.format_id, Some(14 | 22)))?;
    let is_plain = ["", "general", "@"].contains(&format.format_code.to_lowercase().as_str());
    NumberFormat::parse(&format.format_code).ok().filter(|_| !is_plain)
}

fn number(value: &DataRef<'_>) -> Option<f64> {
    match value {
        DataRef::Int(number) => Some(*number as f64),
        // Excel rounds the decimal that was typed: 1.005 goes up, though its float is a little less.
        DataRef::Float(number) if number.fract() != 0.0 => {
            Some(number.abs().next_up().copysign(*number))
        }
        DataRef::Float(number) => Some(*number),
        DataRef::DateTime(moment) => Some(moment.as_f64()),
        _ => None,
    }
}

fn unformatted(value: &DataRef<'_>) -> String {
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Int(number) => number.to_string(),
        // A spreadsheet shows 15 digits, so its 0.1 + 0.2 is 0.3.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let date = format!("{year}-{month:02}-{day:02}");
            let time = format!("{hour:02}:{minute:02}:{second:02}");
            match time.as_str() {
                _ if moment.as_f64() < 1.0 => time,
                "00:00:00" => date,
                _ => format!("{date} {time}"),
            }
        }
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}

fn damaged(source: DataFile<'_>, cause: &XlsxError) -> Error {
    source
        .wrong(format_args!("it cannot be read as a workbook ({cause}); save it again, or as CSV"))
}
