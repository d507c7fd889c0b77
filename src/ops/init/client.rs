//! A domain that the Python package asks for. It is kept apart from the user's own files, and has
//! the caller's settings in place of those that `init` would choose.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::error::{ErrorContext, Result};

pub struct ClientDomain {
    /// A plain path within the project.
    pub folder: PathBuf,
    pub settings: Table,
}

impl ClientDomain {
    /// A path from the project's root, as the domain file must write it.
    pub(super) fn path_to(&self, path: &Path) -> PathBuf {
        self.folder.components().map(|_| Path::new("..")).chain([path]).collect()
    }

    pub(super) fn adapt(&self, domain_file: &str) -> Result<String> {
        let mut file: Table = domain_file.parse().or_fault("cannot read the new domain file")?;
        if let Some(Value::Table(app)) = file.get_mut("app") {
            app.insert(
                "folder".to_owned(),
                (*self.path_to(Path::new(".")).to_string_lossy()).into(),
            );
        }
        let scores_itself = |evaluator: &Value| {
            ["scorer", "command"].iter().any(|key| evaluator.get(key).is_some())
        };
        if self.settings.get("evaluator").is_some_and(scores_itself) {
            file.remove("evaluator");
        }
        merge(&mut file, self.settings.clone());
        Ok(file.to_string())
    }
}

fn merge(table: &mut Table, over: Table) {
    for (key, value) in over {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(over)) => merge(inner, over),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
