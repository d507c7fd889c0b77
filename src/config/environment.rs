//! `[environment]`: what all the tasks' containers of a domain have in common.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EnvironmentConfig {
    /// Who may use the network, unless the task forbids it: `tests`, or with `all` the agent's
    /// commands too.
    pub network: NetworkAccess,
    /// Paths in the container that go to the tests, beside the working folder.
    pub keep: Vec<PathBuf>,
    /// A folder whose files are added to each task's `tests/`.
    pub shared_tests: Option<PathBuf>,
    /// A file that lists Python packages for each task's container.
    pub requirements: Option<PathBuf>,
}

/// Who has the network, unless the task itself forbids it.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum NetworkAccess {
    #[default]
    None,
    /// The tests, which often install their own tools, and so the code that they run.
    Tests,
    /// The harness's commands too.
    All,
}
