//! The user's own program as the harness.
//!
//! An *app* is the domain file's folder. It is run through its `entry`, a Python callable, or its
//! `command`; or it is a `prompt` alone. Its `files` are those that git sees, and a candidate may change
//! only the *editable* ones. `packages` finds what it needs installed.

mod files;
mod packages;
pub mod prompt;
mod source;

use serde_json::{Value, json};

pub use self::files::AppFiles;
pub(super) use self::packages::requirements;
pub use self::source::{
    AppParameter, entry_file, entry_parameters, hosted_model, model_mentions, module_files,
    named_models,
};
use super::Domain;
use crate::config::AppConfig;
use crate::store::FileTree;
use crate::types::Split;

/// What commands and runs call an app's seed.
pub const SEED_NAME: &str = "app";

/// What the runner is told of how to start it.
pub fn launch(AppConfig { entry, command, prompt, output, env, .. }: &AppConfig) -> Value {
    json!({"entry": entry, "command": command, "prompt": prompt, "output": output, "env": env})
}

impl Domain {
    pub(super) fn why_no_app(&self, app: &AppConfig, code: &FileTree) -> Option<String> {
        if let Some((module, _)) = app.entry_parts() {
            return entry_file(app, code).is_none().then(|| {
                format!(
                    "has no file for the module `{module}` among those that git sees; give the \
                     entry as PATH/TO/FILE.py:FUNCTION"
                )
            });
        }
        let name = app.prompt.as_ref()?;
        let Some(text) = code.get(name).and_then(|bytes| str::from_utf8(bytes).ok()) else {
            return Some(format!("has no {name} in UTF-8"));
        };
        let input = &self.tasks.of(Split::Search).first()?.input;
        prompt::mismatch(text, input).map(|problem| format!("has a prompt, {name}, {problem}"))
    }
}
