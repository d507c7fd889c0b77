//! Makes a task of a row, by the columns that `[tasks]` names.

use serde_json::Value;

use super::config::{ColumnNames, GroupColumn, TasksConfig};
use super::expectations::ExpectedValueRules;
use super::read::Row;
use super::tasks::{Task, fingerprint};
use crate::error::Result;
use crate::text;

/// Hex digits in an id made from an input: a clash takes millions of rows.
const ID_DIGITS: usize = 12;

/// The column that groups tasks when `[tasks]` names none. Its name must be exactly this.
pub const GROUP: &str = "group";

impl ColumnNames {
    pub(super) fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    /// Of several, some may be empty.
    pub fn of(&self, row: &Row) -> Option<Value> {
        let Self::Several(names) = self else { return row.get(self.names().first()?).cloned() };
        let field = |name: &String| (name.clone(), row.get(name).cloned().unwrap_or_default());
        names.iter().any(|name| row.get(name).is_some()).then(|| names.iter().map(field).collect())
    }
}

/// The value of one key of `[tasks]`.
struct TaskField {
    key: &'static str,
    columns: ColumnNames,
    is_required: bool,
}

impl TaskField {
    /// One that the domain file names must be there. One by default may not be.
    fn new(key: &'static str, named: Option<ColumnNames>, is_required: bool) -> Self {
        let is_required = is_required || named.is_some();
        Self {
            key,
            columns: named.unwrap_or_else(|| ColumnNames::One(key.to_owned())),
            is_required,
        }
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

pub(super) struct ColumnLayout<'a> {
    /// Input, expected, id and group.
    fields: [TaskField; 4],
    /// A column called `Group` is more often a team or a class than a grouping.
    needs_exact_group: bool,
    expectations: &'a dyn ExpectedValueRules,
}

impl<'a> ColumnLayout<'a> {
    pub fn new(config: &TasksConfig, expectations: &'a dyn ExpectedValueRules) -> Self {
        let input = TaskField::new("input", config.input.clone(), true);
        let expected =
            TaskField::new("expected", config.expected.clone(), expectations.are_required());
        let none =
            |key| TaskField { key, columns: ColumnNames::Several(Vec::new()), is_required: false };
        // A column of labels may be called `group`. Splitting by it would hide each label from train.
        let extra = |key, named: Option<&str>| {
            let mut taken = input.columns.names().iter().chain(expected.columns.names());
            match named.is_none() && taken.any(|name| text::loosen(name) == key) {
                true => none(key),
                false => {
                    TaskField::new(key, named.map(|name| ColumnNames::One(name.to_owned())), false)
                }
            }
        };
        let group = match &config.group {
            None => extra(GROUP, None),
            Some(GroupColumn::Named(name)) => extra(GROUP, Some(name)),
            Some(GroupColumn::Switch(true)) => extra(GROUP, Some(GROUP)),
            Some(GroupColumn::Switch(false)) => none(GROUP),
        };
        let id = extra("id", config.id.as_deref());
        Self {
            fields: [input, expected, id, group],
            needs_exact_group: config.group.is_none() && !config.splits_as_revision_0,
            expectations,
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.fields.iter().flat_map(|field| field.columns.names()).map(String::as_str).collect()
    }

    /// Whether the row is grouped by a column that the domain file does not name.
    pub fn groups_unasked(&self, row: &Row) -> bool {
        let [.., group] = &self.fields;
        self.needs_exact_group && row.fields.contains_key(GROUP) && group.columns.of(row).is_some()
    }

    /// The row's task, and whether the row gave it its id. `attach` reads the files that its input names.
    pub fn task(
        &self,
        row: &Row,
        attach: impl Fn(Value) -> Result<Value, String>,
    ) -> Result<(Task, bool), String> {
        let [input, expected, id, group] = self.fields.each_ref().map(|field| field.of(row));
        let input = attach(input?.unwrap_or_default())?;
        let has_column = || self.fields[1].columns.names().iter().all(|name| row.has(name));
        let expected = match expected {
            Err(_) if let Some(meaning) = self.expectations.if_empty().filter(|_| has_column()) => {
                meaning
            }
            other => other?.map(|value| self.expectations.complete(value, row)).unwrap_or_default(),
        };
        let group = group
            .map(|group| group.filter(|_| !self.needs_exact_group || self.groups_unasked(row)));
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
