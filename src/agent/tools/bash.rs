//! `bash`: a command in the jail.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::ToolError;
use crate::agent::Workspace;
use crate::sandbox::{Finished, Jail, Job};

pub const NAME: &str = "bash";
pub const DESCRIPTION: &str = "Run a bash command in your folder. It has python3 and the usual tools, no network, \
    and 120 seconds. Nothing that it starts outlives it.";

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
}

impl Bash {
    pub async fn run(
        self,
        workspace: &Workspace,
        jail: &Jail,
        room: usize,
    ) -> Result<String, ToolError> {
        // On stdin, a script may be of any length. `eval` has read it all before any part of it runs.
        let shell = ["bash", "-c", "eval \"$(cat)\""].map(String::from).into();
        let job =
            Job { stdin: self.command, timeout: TIMEOUT, output_cap: room, ..workspace.job(shell) };
        match jail.run(job).await.map_err(ToolError::Fault)? {
            Finished { status: Some(0), output } if output.is_empty() => {
                Ok("[No output.]".to_owned())
            }
            Finished { status: Some(0), output } => Ok(output),
            Finished { status: Some(status), output } => {
                Err(ToolError::new(format!("exit status {status}\n{output}")))
            }
            Finished { status: None, output } => {
                Err(ToolError::new(format!("killed after {TIMEOUT:?}; do less at once\n{output}")))
            }
        }
    }
}
