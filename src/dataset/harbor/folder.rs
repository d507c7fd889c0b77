//! All that a task's folder says of how it is run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::sandbox::ContainerSpec;

pub const MAX_TASK_SIZE: ByteSize = ByteSize::gb(1);

#[derive(Debug, Default, PartialEq)]
pub struct TaskFolder {
    pub path: PathBuf,
    /// Of all its files.
    pub hash: String,
    /// `metadata.category`.
    pub kind: Option<String>,
    /// `metadata.split_group`: tasks that share one stay in one split.
    pub group: Option<String>,
    pub container_spec: ContainerSpec,
    /// The working folder holds `environment/` and nothing of the image's, which may be a later
    /// copy of the same repository.
    pub has_own_files_only: bool,
    /// By name, each after those that it depends on.
    pub services: Vec<(String, ContainerSpec)>,
    /// Of tests that have an image of their own, which holds them.
    pub verifier_spec: Option<ContainerSpec>,
    /// `None` leaves it to what the reference solution needs.
    pub verifier_mode: Option<VerifierMode>,
    /// What the tests need of the work, beside its working folder.
    pub artifacts: Vec<PathBuf>,
    /// A folder of the container's.
    pub skills: Option<String>,
    pub mcp_servers: Vec<McpServer>,
    pub work: TaskPhase,
    pub tests: TaskPhase,
    pub solution_variables: BTreeMap<String, String>,
}

/// The harness's work, or the tests.
#[derive(Debug, Default, PartialEq)]
pub struct TaskPhase {
    pub timeout: Option<Duration>,
    pub user: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub network: PhaseNetwork,
}

/// The most that a task allows. The domain may allow less.
#[derive(Debug, Default, PartialEq)]
pub enum PhaseNetwork {
    #[default]
    Open,
    Closed,
    /// Names, addresses, ranges, and patterns such as `*.example.com`.
    Only(Vec<String>),
}

/// Where the tests run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VerifierMode {
    /// In a fresh container, which gets only the work's files.
    Separate,
    /// In the one that the harness worked in, with all that it left there.
    Shared,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    pub name: String,
    #[serde(default = "server_sent_events")]
    pub transport: String,
    pub url: Option<String>,
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

fn server_sent_events() -> String {
    "sse".to_owned()
}

impl TaskFolder {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
