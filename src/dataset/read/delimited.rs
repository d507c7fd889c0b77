//! CSV, with whichever separator the spreadsheet chose.

use std::io::{BufReader, Read};

use csv::{ByteRecord, ReaderBuilder};

use super::header::{HEAD, TableFit};
use super::quotes::QuoteScan;
use super::table::{self, TableRecord};
use super::{DataFile, NOT_UTF8, RowPosition, RowSink};
use crate::error::Result;

/// Of two that fit equally, the later is taken: it is less likely to be punctuation.
const SEPARATORS: [u8; 4] = *b",|;\t";

pub fn read(source: DataFile<'_>, sample: &[u8], file: impl Read, take: RowSink<'_>) -> Result<()> {
    let fit = |&separator: &u8| {
        let fit = |quoting| {
            let head = records(source, separator, quoting, sample).map_while(Result::ok).take(HEAD);
            TableFit::of(&head.collect::<Vec<_>>(), source)
        };
        fit(true).max(fit(separator != b'\t'))
    };
    let separator = match sample {
        // Excel's own way of saying it.
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] => *separator,
        _ if SEPARATORS.iter().all(|separator| fit(separator).regular == 0) => b',',
        _ => SEPARATORS.into_iter().max_by_key(fit).unwrap_or(b','),
    };
    table::read(source, records(source, separator, has_quoting(source, separator)?, file), take)
}

fn has_quoting(source: DataFile<'_>, separator: u8) -> Result<bool> {
    let quotes = QuoteScan::scan(BufReader::new(source.open()?), separator);
    match quotes.map_err(|cause| source.wrong(cause))? {
        QuoteScan { stray: Some(_), are_syntax: false, .. } if separator == b'\t' => Ok(false),
        QuoteScan { swallowing: Some(line), .. } => Err(source.wrong_at(
            RowPosition::Line(line),
            "a quote opens in this row and never closes its cell; close it, or double it",
        )),
        _ => Ok(true),
    }
}

fn records(
    source: DataFile<'_>,
    separator: u8,
    quoting: bool,
    file: impl Read,
) -> impl Iterator<Item = Result<TableRecord>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).quoting(quoting).has_headers(false).flexible(true);
    let record = move |record: csv::Result<ByteRecord>| {
        let record = record.map_err(|cause| source.wrong(cause))?;
        let line = record.position().map_or(0, csv::Position::line);
        source.within_limit(RowPosition::Line(line), record.as_slice().len())?;
        let cells: Result<Vec<_>, _> = record.iter().map(str::from_utf8).collect();
        Ok(TableRecord::new(
            line,
            cells.map_err(|_| source.wrong_at(RowPosition::Line(line), NOT_UTF8))?,
        ))
    };
    builder.from_reader(file).into_byte_records().map(record).filter_map(Result::transpose)
}
