//! The user's own program as the harness.
//!
//! An *app* is the domain file's folder, or the one that `folder` names. It is run through its `entry`, a Python callable, or its
//! `command`; or it is a `prompt` alone. Its files are those that git sees, and a candidate may change
//! only the *editable* ones. A coding agent is an app too, of only its own files. `packages` finds what it needs installed.

mod packages;
pub mod prompt;
mod source;

use serde_json::{Value, json};

pub(super) use self::packages::requirements;
pub use self::source::{
    AppParameter, entry_file, entry_parameters, hosted_model, model_mentions, module_files,
    named_models,
};
use crate::config::AppConfig;

/// What commands and runs call an app's seed.
pub const SEED_NAME: &str = "app";

/// What the runner is told of how to start it.
pub fn launch(AppConfig { entry, command, prompt, output, env, agent, .. }: &AppConfig) -> Value {
    let mut launch =
        json!({"entry": entry, "command": command, "prompt": prompt, "output": output, "env": env});
    if let Some(agent) = agent {
        launch["agent"] = json!(agent);
    }
    launch
}
