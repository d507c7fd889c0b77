//! What each column of a file holds, from one pass over it.

use std::collections::HashSet;

use serde_json::Value;

use crate::dataset::DataFile;
use crate::domain::app::prompt::is_conversation;
use crate::error::Result;
use crate::scoring::{alternatives, holds_number, labels_in, object};
use crate::text::{self, regex};

/// Past this many different values, a column holds no labels.
const MAX_LABELS: usize = 1_000;
const MAX_LABEL_LEN: usize = 200;
const MAX_COLUMNS: usize = 1_000;

/// How many of a column's cells are read for their form.
const SAMPLE: usize = 2_000;

#[derive(Default)]
pub struct ColumnProfile {
    pub name: String,
    pub filled: usize,
    /// It stops growing once there are too many, or one is too long.
    values: HashSet<String>,
    is_open: bool,
    sampled: usize,
    characters: usize,
    words: usize,
    numbers: usize,
    /// Numbers, with a unit or without.
    quantities: usize,
    solutions: usize,
    objects: usize,
    conversations: usize,
    tests: usize,
    file_names: usize,
    symbolic: usize,
    mixed_case: usize,
    /// Of its cells read as lists: how many are lists by their form, and how many have several items.
    lists: usize,
    several: usize,
    /// Lists that repeat an item, as a sentence's tags do.
    sequences: usize,
    items: usize,
    distinct_items: HashSet<String>,
}

impl ColumnProfile {
    fn add(&mut self, value: &Value) {
        // An object that gives alternatives is SQuAD's spans.
        let value = alternatives(value).first().filter(|_| value.is_object()).unwrap_or(value);
        let cell = text::of_value(value);
        self.filled += 1;
        if !self.is_open {
            self.values.insert(text::label(&cell));
            self.is_open = self.values.len() > MAX_LABELS || cell.len() > MAX_LABEL_LEN;
        }
        if self.sampled == SAMPLE {
            return;
        }
        let last_line = cell.lines().last().unwrap_or_default().to_lowercase();
        let concludes = last_line.starts_with("####") || last_line.contains("answer");
        let is_bare =
            regex!(r"^(?:\\boxed\{|\\[dt]?frac|[\d\s\p{Sc}+\-−–.,'/%(){}½¼¾]|\d[eE][-+]?\d)+$");
        // A date, a phone number or a code with leading zeros is no quantity.
        let is_code = regex!(r"\d-\d|^0\d|/.*/");
        let is_number = is_bare.is_match(&cell) && !is_code.is_match(&cell) && holds_number(&cell);
        self.sampled += 1;
        self.conversations += usize::from(is_conversation(value));
        self.characters += cell.chars().count();
        self.words += cell.split_whitespace().count();
        self.numbers += usize::from(is_number);
        self.quantities +=
            usize::from(is_number || regex!(r"^-?\d[\d.,]* [\p{L}°/²³]{1,8}$").is_match(&cell));
        self.solutions +=
            usize::from(concludes && holds_number(&last_line) || cell.contains("\\boxed{"));
        self.tests += usize::from(regex!(r#"(?m)(?:^\s*|\[")assert[ (].*\("#).is_match(&cell));
        self.file_names += usize::from(
            regex!(r#"(?i)^[^:\n]+\.(?:png|jpe?g|gif|webp|pdf)(?:"\])?\s*$"#).is_match(&cell),
        );
        self.symbolic += usize::from(is_symbolic(&cell));
        self.mixed_case += usize::from(cell.contains(char::is_uppercase));
        let items = labels_in(value);
        self.lists += usize::from(value.is_array() || cell.starts_with('['));
        self.several += usize::from(items.len() > 1);
        self.sequences += usize::from(HashSet::<_>::from_iter(&items).len() < items.len());
        self.items += items.len();
        self.distinct_items.extend(items.iter().map(|item| text::label(item)));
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

    /// A few odd rows do not make them text: those are refused by name.
    pub fn is_quantities(&self) -> bool {
        self.quantities * 10 >= self.sampled * 9
    }

    pub fn is_sequences(&self) -> bool {
        self.lists > 0 && self.sequences * 10 > self.sampled
    }

    /// Worked solutions that end with a number.
    pub fn is_solutions(&self) -> bool {
        self.solutions == self.sampled
    }

    pub fn is_conversations(&self) -> bool {
        self.conversations == self.sampled
    }

    pub fn is_objects(&self) -> bool {
        self.objects == self.sampled
    }

    /// Names of images or PDFs. A few odd rows do not make them text: those are refused by name.
    pub fn is_files(&self) -> bool {
        self.file_names * 10 >= self.sampled * 9
    }

    pub fn is_tests(&self) -> bool {
        self.tests * 10 >= self.sampled * 9
    }

    /// Answers such as formulas, codes or queries, whose punctuation carries their meaning.
    pub fn is_symbolic(&self) -> bool {
        self.symbolic * 2 > self.sampled
    }

    /// Whether `CO` and `Co` may differ.
    pub fn has_meaningful_case(&self) -> bool {
        self.mixed_case * 2 > self.sampled && self.words == self.sampled
    }

    pub fn has_lists(&self) -> bool {
        self.lists > 0 && self.several > 0
    }

    /// How many different labels it has, if its cells are sets of labels that recur. Text that is
    /// parted by commas must also combine them freely: "Paris, France" is one label.
    pub fn set_labels(&self) -> Option<usize> {
        let count = self.distinct_items.len();
        let is_called_labels = ["labels", "tags"].contains(&&*text::loosen(&self.name));
        let is_list = self.has_lists()
            || self.several > 0 && self.distinct().is_none_or(|cells| cells > count);
        let recur = count * 3 <= self.items && count <= MAX_LABELS;
        let is_aliases = regex!("(?i)answers|aliases").is_match(&self.name);
        let is_set =
            is_list && !self.is_numbers() && !is_aliases || is_called_labels && self.several > 0;
        (is_set && recur && self.objects == 0).then_some(count)
    }

    /// Whether its name is more like one of its cells.
    pub fn is_unnamed(&self) -> bool {
        let recurs = self.labels().is_some() && self.values.contains(&text::label(&self.name));
        recurs || self.is_prose() && self.name.split_whitespace().count() > 7
    }
}

fn is_symbolic(cell: &str) -> bool {
    let is_one_token = !cell.contains(char::is_whitespace)
        && regex!(r"[[:punct:]--[-'_]].|\d-\d|^0\d").is_match(cell);
    let has_operators = regex!(r"[=<>*^\\{}|]").is_match(cell) && cell.lines().count() < 4;
    let is_query = regex!(r"(?is)^(?:select\s.*\sfrom|insert into|delete from|update\s.*\sset)\s")
        .is_match(cell);
    !cell.starts_with("[\"") && (is_one_token || has_operators || is_query)
}

/// The columns that hold anything, in the file's order.
pub fn read(source: DataFile<'_>) -> Result<Vec<ColumnProfile>> {
    let mut columns: Vec<ColumnProfile> = Vec::new();
    source.read(|row| {
        for (place, (name, value)) in row.fields.into_iter().enumerate() {
            // Nearly always, every row has the same columns in the same order.
            let usual = columns.get(place).filter(|column| column.name == name).map(|_| place);
            let alike = || {
                columns.iter().position(|column| text::loosen(&column.name) == text::loosen(&name))
            };
            let place = usual.or_else(alike).unwrap_or_else(|| {
                columns.push(ColumnProfile { name, ..ColumnProfile::default() });
                columns.len() - 1
            });
            if columns.len() > MAX_COLUMNS {
                return Err(source
                    .wrong(format_args!("it has more than the limit of {MAX_COLUMNS} columns")));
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
