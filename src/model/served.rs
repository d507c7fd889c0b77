//! Notices when another model begins to answer under the same name and address.
//!
//! Providers say in each reply which model gave it. The cache keeps the latest such name, and its
//! replies from any other are stale. A run keeps the first, and must not be scored by a second.
//! It also keeps each model's quirks, for its exports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::quirks::Quirks;
use super::spec::ModelSpec;
use crate::error::Result;
use crate::store::files;

const VERSION: u32 = 1;

/// For each model that was asked for, the one that was served.
#[derive(Default)]
pub struct ServedModels {
    path: Option<PathBuf>,
    stored: Mutex<ServedFile>,
}

#[derive(Default, Serialize, Deserialize)]
struct ServedFile {
    version: u32,
    models: BTreeMap<String, String>,
    /// By `PROVIDER:NAME`.
    #[serde(default)]
    quirks: BTreeMap<String, Quirks>,
}

impl ServedModels {
    /// A damaged file is begun again.
    pub fn open(path: PathBuf) -> Self {
        let stored = files::read_json(&path).unwrap_or_default().unwrap_or_default();
        Self { path: Some(path), stored: Mutex::new(stored) }
    }

    pub fn get(&self, spec: &ModelSpec) -> Option<String> {
        self.stored.lock().models.get(&key(spec)).cloned()
    }

    pub fn set(&self, spec: &ModelSpec, served: &str) -> Result<()> {
        let mut stored = self.stored.lock();
        stored.version = VERSION;
        match (stored.models.insert(key(spec), served.to_owned()), &self.path) {
            (before, Some(path)) if before.as_deref() != Some(served) => {
                files::write_json(path, &*stored)
            }
            _ => Ok(()),
        }
    }

    pub fn quirks_of(&self, name: &str) -> Quirks {
        self.stored.lock().quirks.get(name).cloned().unwrap_or_default()
    }

    pub(super) fn note(&self, spec: &ModelSpec, quirks: &Quirks) -> Result<()> {
        let mut stored = self.stored.lock();
        stored.version = VERSION;
        match (stored.quirks.entry(spec.full_name()).or_default().add(quirks.iter()), &self.path) {
            (true, Some(path)) => files::write_json(path, &*stored),
            _ => Ok(()),
        }
    }
}

fn key(spec: &ModelSpec) -> String {
    let asked = spec.full_name();
    spec.address().map_or(asked.clone(), |address| format!("{asked} at {address}"))
}
