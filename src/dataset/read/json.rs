//! JSON lines, and JSON documents that hold a list of rows, or a list for each split.

use std::io::{BufRead, Read};

use regex::Captures;
use serde_json::{Deserializer, Map, Value};

use super::{DataFile, NOT_UTF8, Row, RowPosition, RowSink, split_named};
use crate::error::Result;
use crate::text::{self, regex};
use crate::types::Split;

pub fn lines(source: DataFile<'_>, mut file: impl BufRead, take: RowSink<'_>) -> Result<()> {
    let mut bytes = Vec::new();
    for place in (1..).map(RowPosition::Line) {
        bytes.clear();
        let read =
            file.by_ref().take(source.max_row_size().as_u64() + 1).read_until(b'\n', &mut bytes);
        if read.map_err(|cause| source.wrong(cause))? == 0 {
            break;
        }
        source.within_limit(place, bytes.len())?;
        let line = str::from_utf8(&bytes).map_err(|_| source.wrong_at(place, NOT_UTF8))?.trim();
        if line.is_empty() {
            continue;
        }
        let fields = serde_json::from_str(&standard(line)).map_err(|cause| {
            let cause = cause.to_string().replace(" at line 1 column", " at column");
            source.wrong_at(place, format_args!("{cause}; write one JSON object on each line"))
        })?;
        take(Row::new(place, fields))?;
    }
    Ok(())
}

/// A list of rows, an object around such lists, or objects one after another.
pub fn document(source: DataFile<'_>, mut file: impl BufRead, take: RowSink<'_>) -> Result<()> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|cause| source.wrong(cause))?;
    let json = standard(str::from_utf8(&bytes).map_err(|_| source.wrong(NOT_UTF8))?);
    let values: Result<Vec<Value>, _> = Deserializer::from_str(&json).into_iter().collect();
    let mut values = values.map_err(|cause| source.wrong(format_args!("{cause}; fix the JSON")))?;
    let lists = match values.as_mut_slice() {
        [only] => lists_in(source, only.take())?,
        _ => vec![(None, values)],
    };
    let rows =
        lists.into_iter().flat_map(|(split, rows)| rows.into_iter().map(move |row| (split, row)));
    for (place, (split, row)) in (1..).map(RowPosition::Item).zip(rows) {
        source.within_limit(place, row.to_string().len())?;
        let fields = match row {
            Value::Object(fields) => fields,
            Value::Array(pair) if pair.len() == 2 => {
                ["input", "expected"].map(String::from).into_iter().zip(pair).collect()
            }
            Value::Array(cells) => {
                (1..).map(|number| format!("column {number}")).zip(cells).collect()
            }
            _ => {
                return Err(source.wrong_at(place, "this is not an object; give each value a name"));
            }
        };
        take(Row { place, fields, split })?;
    }
    Ok(())
}

fn lists_in(source: DataFile<'_>, value: Value) -> Result<Vec<(Option<Split>, Vec<Value>)>> {
    let members = match value {
        Value::Array(rows) => return Ok(vec![(None, rows)]),
        Value::Object(members) => members,
        other => return Ok(vec![(None, vec![other])]),
    };
    let holds_rows = |member: &Value| member[0].is_object() || member[0].is_array();
    let names: Vec<_> =
        members.iter().filter(|(_, member)| holds_rows(member)).map(|(name, _)| name).collect();
    let splits = match names.as_slice() {
        [] => {
            return Ok(vec![(
                None,
                rows_of_columns(&members).unwrap_or_else(|| vec![members.into()]),
            )]);
        }
        [_] => vec![None],
        _ if names.iter().all(|name| split_named(name).is_some()) => {
            names.iter().map(|name| split_named(name)).collect()
        }
        _ => {
            return Err(source.wrong(format_args!(
                "it holds several lists of rows ({}); save one in a file of its own, or call them \
                 train, validation and test",
                names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
            )));
        }
    };
    let lists = members.into_values().filter(holds_rows).filter_map(|list| match list {
        Value::Array(rows) => Some(rows),
        _ => None,
    });
    Ok(splits.into_iter().zip(lists).collect())
}

/// A table that is stored by column, as pandas does by default.
fn rows_of_columns(columns: &Map<String, Value>) -> Option<Vec<Value>> {
    let mut rows = Vec::new();
    for (name, column) in columns {
        let cells: Vec<_> = match column {
            Value::Array(cells) => cells.iter().collect(),
            Value::Object(cells) if cells.keys().all(|key| key.parse::<u64>().is_ok()) => {
                cells.values().collect()
            }
            _ => return None,
        };
        if rows.is_empty() {
            rows.resize(cells.len(), Value::Null);
        }
        (cells.len() == rows.len()).then_some(())?;
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row[name] = cell.clone());
    }
    Some(rows).filter(|rows| rows.len() > 1)
}

/// Python writes an empty cell as `NaN`, which is no JSON.
fn standard(json: &str) -> String {
    let json = text::quote_long_integers(json);
    if !json.contains("NaN") {
        return json.into_owned();
    }
    let null =
        |found: &Captures<'_>| if &found[0] == "NaN" { "null" } else { &found[0] }.to_owned();
    regex!(r#""(?:[^"\\]|\\.)*"|NaN"#).replace_all(&json, null).into_owned()
}
