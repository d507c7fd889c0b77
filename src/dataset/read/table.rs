//! Names the cells of a table's records by its header.

use std::collections::BTreeMap;

use serde_json::Value;

use super::header::{self, HEAD};
use super::{DataFile, Row, RowPosition, RowSink};
use crate::error::Result;
use crate::text;

pub struct TableRecord {
    line: u64,
    pub cells: Vec<String>,
}

impl TableRecord {
    /// `None` for an empty row.
    pub fn new<'a>(line: u64, cells: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let clean = |cell: &str| cell.trim().replace("\r\n", "\n");
        let record = Self { line, cells: cells.into_iter().map(clean).collect() };
        (record.filled() > 0).then_some(record)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

pub fn read(
    source: DataFile<'_>,
    mut records: impl Iterator<Item = Result<TableRecord>>,
    take: RowSink<'_>,
) -> Result<()> {
    let head = records.by_ref().take(HEAD).collect::<Result<Vec<_>>>()?;
    let titles = header::find(&head, source);
    let mut records = head.into_iter().skip(titles).map(Ok).chain(records);
    let Some(header) = records.next().transpose()? else { return Ok(()) };
    let names = names(source, &header)?;
    for record in records {
        let TableRecord { line, cells } = record?;
        let place = RowPosition::Line(line);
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
        take(Row::new(place, names.iter().cloned().zip(values).collect()))?;
    }
    Ok(())
}

fn names(source: DataFile<'_>, header: &TableRecord) -> Result<Vec<String>> {
    let mut seen = BTreeMap::<_, usize>::new();
    let name = |(number, cell): (usize, &String)| {
        let key = text::loosen(cell);
        let is_wanted = || source.wanted.iter().any(|name| text::loosen(name) == key);
        match *seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1) {
            _ if cell.is_empty() => Ok(format!("column {number}")),
            1 => Ok(text::squeeze(cell)),
            _ if is_wanted() => Err(source.wrong_at(
                RowPosition::Line(header.line),
                format_args!("two columns are called `{cell}`; rename one"),
            )),
            count => Ok(format!("{cell} {count}")),
        }
    };
    (1..).zip(&header.cells).map(name).collect()
}
