//! CSV, with whichever separator the spreadsheet chose.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::table::{self, Fit, HEAD, Record};
use super::{NOT_UTF8, Place, Source, Take};
use crate::error::Result;

/// Of two that fit equally, the later is taken: it is less likely to be punctuation.
const SEPARATORS: [u8; 4] = *b",|;\t";

/// A line put after the file. A quote that is never closed swallows it, and is so found out.
const END: &str = "\u{0}";

pub fn read(source: Source<'_>, sample: &[u8], file: impl Read, take: Take<'_>) -> Result<()> {
    let fit = |&separator: &u8| {
        let head = records(source, separator, sample).map_while(Result::ok).take(HEAD);
        Fit::of(&head.collect::<Vec<_>>(), source.likely)
    };
    let separator = match sample {
        // Excel's own way of saying it.
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] => *separator,
        _ if SEPARATORS.iter().all(|separator| fit(separator).regular == 0) => b',',
        _ => SEPARATORS.into_iter().max_by_key(fit).unwrap_or(b','),
    };
    table::read(source, records(source, separator, file), take)
}

fn records(
    source: Source<'_>,
    separator: u8,
    file: impl Read,
) -> impl Iterator<Item = Result<Record>> {
    let ended = file.chain(&b"\n"[..]).chain(END.as_bytes());
    let mut builder = ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(ended);
    let record = move |record: csv::Result<ByteRecord>| {
        let record = record.map_err(|cause| source.wrong(cause))?;
        let line = record.position().map_or(0, csv::Position::line);
        let (place, bytes) = (Place::Line(line), record.as_slice());
        match bytes.strip_suffix(END.as_bytes()) {
            Some([]) => return Ok(None),
            Some(_) => {
                let problem = "a quote opens in this row and never closes; close it, or double it";
                return Err(source.wrong_at(place, problem));
            }
            None => source.within_limit(place, bytes.len())?,
        }
        let cells: Result<Vec<_>, _> = record.iter().map(str::from_utf8).collect();
        Ok(Record::new(line, cells.map_err(|_| source.wrong_at(place, NOT_UTF8))?))
    };
    reader.into_byte_records().map(record).filter_map(Result::transpose)
}
