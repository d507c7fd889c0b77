//! JSON lines, and JSON documents that hold a list of rows.

use std::io::{BufRead, Read};

use serde_json::{Deserializer, Value};

use super::{LARGEST_ROW, NOT_UTF8, Place, Row, Source, Take};
use crate::error::Result;

pub fn lines(source: Source<'_>, mut file: impl BufRead, take: Take<'_>) -> Result<()> {
    let mut bytes = Vec::new();
    for place in (1..).map(Place::Line) {
        bytes.clear();
        let read = file.by_ref().take(LARGEST_ROW.as_u64() + 1).read_until(b'\n', &mut bytes);
        if read.map_err(|cause| source.wrong(cause))? == 0 {
            break;
        }
        source.within_limit(place, bytes.len())?;
        let line = str::from_utf8(&bytes).map_err(|_| source.wrong_at(place, NOT_UTF8))?.trim();
        if line.is_empty() {
            continue;
        }
        let fields = serde_json::from_str(line).map_err(|cause| {
            let cause = cause.to_string().replace(" at line 1 column", " at column");
            source.wrong_at(place, format_args!("{cause}; write one JSON object on each line"))
        })?;
        take(Row { place, fields })?;
    }
    Ok(())
}

/// A list of objects, an object around one such list, or objects one after another.
pub fn document(source: Source<'_>, file: impl BufRead, take: Take<'_>) -> Result<()> {
    let values: Result<Vec<Value>, _> = Deserializer::from_reader(file).into_iter().collect();
    let mut values =
        values.map_err(|cause| source.wrong(format_args!("{cause}; mend the JSON")))?;
    if let [only] = values.as_mut_slice() {
        values = list_in(source, only.take())?;
    }
    for (place, value) in (1..).map(Place::Item).zip(values) {
        source.within_limit(place, value.to_string().len())?;
        let Value::Object(fields) = value else {
            return Err(source.wrong_at(place, "this is not an object; give each value a name"));
        };
        take(Row { place, fields })?;
    }
    Ok(())
}

fn list_in(source: Source<'_>, value: Value) -> Result<Vec<Value>> {
    let mut members = match value {
        Value::Array(rows) => return Ok(rows),
        Value::Object(members) => members,
        other => return Ok(vec![other]),
    };
    let lists = members.iter().filter(|(_, member)| member[0].is_object());
    match lists.map(|(name, _)| name.clone()).collect::<Vec<_>>().as_slice() {
        [] => Ok(vec![Value::Object(members)]),
        [name] => list_in(source, members[name].take()),
        names => Err(source.wrong(format_args!(
            "it holds several lists of rows ({}); save one in a file of its own",
            names.join(", ")
        ))),
    }
}
