//! Makes a task of a row, by the columns that `[tasks]` names.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::config::TasksConfig;
use super::rows::Row;
use super::tasks::{Task, fingerprint};
use crate::text;

/// Hex digits in an id made from an input: a clash takes millions of rows.
const ID_DIGITS: usize = 12;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a column's name, or a list of names")]
pub enum Columns {
    One(String),
    /// They make an object, by the names as the domain file writes them.
    Several(Vec<String>),
}

impl Columns {
    fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    /// Of several, some may be empty.
    pub(super) fn of(&self, row: &Row) -> Option<Value> {
        let Self::Several(names) = self else { return row.get(self.names().first()?).cloned() };
        let field = |name: &String| (name.clone(), row.get(name).cloned().unwrap_or_default());
        names.iter().any(|name| row.get(name).is_some()).then(|| names.iter().map(field).collect())
    }
}

/// The value of one key of `[tasks]`.
struct Field {
    key: &'static str,
    columns: Columns,
    is_required: bool,
}

impl Field {
    /// One that the domain file names must be there. One by default may not be.
    fn new(key: &'static str, named: Option<Columns>, is_required: bool) -> Self {
        let is_required = is_required || named.is_some();
        Self { key, columns: named.unwrap_or_else(|| Columns::One(key.to_owned())), is_required }
    }

    fn of(&self, row: &Row) -> Result<Option<Value>, String> {
        let (key, value) = (self.key, self.columns.of(row));
        if !self.is_required {
            return Ok(value);
        }
        let names = self.columns.names();
        let present = || row.fields.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        match (names.iter().find(|name| !row.has(name)), value) {
            (Some(name), _) => Err(format!(
                "there is no value for `{name}`; add one, or set tasks.{key} to one of: {}",
                present()
            )),
            (None, None) => {
                Err(format!("`{}` is empty; fill it in, or remove the row", names.join("`, `")))
            }
            (None, value) => Ok(value),
        }
    }
}

pub(super) struct Layout([Field; 4]);

impl Layout {
    pub fn new(config: &TasksConfig, needs_expected: bool) -> Self {
        let input = Field::new("input", config.input.clone(), true);
        let expected = Field::new("expected", config.expected.clone(), needs_expected);
        // A column of labels may be called `group`. Splitting by it would hide each label from train.
        let extra = |key, named: &Option<String>| {
            let mut taken = input.columns.names().iter().chain(expected.columns.names());
            match named.is_none() && taken.any(|name| text::loosen(name) == key) {
                true => Field { key, columns: Columns::Several(Vec::new()), is_required: false },
                false => Field::new(key, named.clone().map(Columns::One), false),
            }
        };
        let (id, group) = (extra("id", &config.id), extra("group", &config.group));
        Self([input, expected, id, group])
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().flat_map(|field| field.columns.names()).map(String::as_str).collect()
    }

    /// The row's task, and whether the row gave it its id.
    pub fn task(&self, row: &Row) -> Result<(Task, bool), String> {
        let [input, expected, id, group] = self.0.each_ref().map(|field| field.of(row));
        let (input, expected) = (input?.unwrap_or_default(), expected?.unwrap_or_default());
        let (id, group, by_input) = (id?, group?, fingerprint(&input));
        let name = |value: &Option<Value>| match value {
            Some(value) => text::of_value(value).into_owned(),
            None => by_input[..ID_DIGITS].to_owned(),
        };
        Ok((
            Task {
                id: name(&id),
                group: name(&group),
                input,
                expected,
                round: 0,
                environment: None,
            },
            id.is_some(),
        ))
    }
}
