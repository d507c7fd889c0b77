//! What each column of a file holds, from one pass over it.

use std::collections::HashSet;

use serde_json::Value;

use crate::domain::rows::Source;
use crate::domain::{last_number, object};
use crate::error::Result;
use crate::text;

/// Past this many different values, a column holds no labels.
const MOST_LABELS: usize = 1_000;
const LONGEST_LABEL: usize = 200;
const MOST_COLUMNS: usize = 1_000;

/// How many of a column's cells are read for their form.
const SAMPLE: usize = 2_000;

#[derive(Default)]
pub struct Column {
    pub name: String,
    pub filled: usize,
    /// Empty once it has seen too many, or one too long.
    values: HashSet<String>,
    is_open: bool,
    sampled: usize,
    characters: usize,
    words: usize,
    numbers: usize,
    solutions: usize,
    objects: usize,
}

impl Column {
    fn add(&mut self, value: &Value) {
        let cell = text::of_value(value);
        self.filled += 1;
        if !self.is_open {
            self.values.insert(text::label(&cell));
            self.is_open = self.values.len() > MOST_LABELS || cell.len() > LONGEST_LABEL;
        }
        if self.sampled == SAMPLE {
            return;
        }
        let last_line = cell.lines().last().unwrap_or_default().to_lowercase();
        let concludes = last_line.starts_with("####") || last_line.contains("answer");
        let is_bare = cell.chars().all(|c| c.is_ascii_digit() || "+-−.,/%$€£ ".contains(c));
        let has_one_sign = !cell.chars().skip(1).any(|c| c == '-') && cell.matches('/').count() < 2;
        self.sampled += 1;
        self.characters += cell.chars().count();
        self.words += cell.split_whitespace().count();
        self.numbers += usize::from(is_bare && has_one_sign && last_number(&cell).is_some());
        self.solutions += usize::from(concludes && last_number(&last_line).is_some());
        self.objects += usize::from(cell.starts_with('{') && object(value).is_some());
    }

    /// How many different values it has, if they recur as labels do.
    pub fn labels(&self) -> Option<usize> {
        self.distinct().filter(|&count| count > 1 && count * 2 <= self.filled)
    }

    /// `None` of very many.
    pub fn distinct(&self) -> Option<usize> {
        (!self.is_open).then_some(self.values.len())
    }

    /// Sentences, and not labels, ids or dates.
    pub fn is_prose(&self) -> bool {
        // Some scripts put no spaces between words.
        let is_long = self.words > 2 * self.sampled || self.length() > 40;
        is_long && self.labels().is_none_or(|_| self.length() > 40)
    }

    /// The mean, in characters.
    pub fn length(&self) -> usize {
        self.characters / self.sampled.max(1)
    }

    pub fn is_numbers(&self) -> bool {
        self.numbers == self.sampled
    }

    /// Worked solutions that end with a number.
    pub fn is_solutions(&self) -> bool {
        self.solutions == self.sampled
    }

    pub fn is_objects(&self) -> bool {
        self.objects == self.sampled
    }

    /// Whether its name is more like one of its cells.
    pub fn is_unnamed(&self) -> bool {
        let recurs = self.labels().is_some() && self.values.contains(&text::label(&self.name));
        recurs || self.is_prose() && self.name.split_whitespace().count() > 7
    }
}

/// The columns that hold anything, in the file's order.
pub fn read(source: Source<'_>) -> Result<Vec<Column>> {
    let mut columns: Vec<Column> = Vec::new();
    source.read(|row| {
        for (place, (name, value)) in row.fields.into_iter().enumerate() {
            // Nearly always, every row has the same columns in the same order.
            let usual = columns.get(place).filter(|it| it.name == name).map(|_| place);
            let alike =
                || columns.iter().position(|it| text::loosen(&it.name) == text::loosen(&name));
            let place = usual.or_else(alike).unwrap_or_else(|| {
                columns.push(Column { name, ..Column::default() });
                columns.len() - 1
            });
            if columns.len() > MOST_COLUMNS {
                return Err(source
                    .wrong(format_args!("it has more than the limit of {MOST_COLUMNS} columns")));
            }
            if !value.is_null() {
                columns[place].add(&value);
            }
        }
        Ok(())
    })?;
    columns.retain(|column| column.filled > 0);
    Ok(columns)
}
