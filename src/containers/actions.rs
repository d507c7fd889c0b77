//! What a harness can do in its container: `ctx.exec`, `ctx.read`, `ctx.write` and `ctx.browse`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::container::TaskContainer;
use crate::agent::PageStep;
use crate::error::Result;
use crate::sandbox::{CommandOutput, ContainerCommand, ContainerLost, NOBODY};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_READ_SIZE: usize = 1_000_000;

/// Linux takes no argument over 128 KiB.
const MAX_ARGUMENT_LEN: usize = 100_000;

const READ: &str = r#"size=$(wc -c < "$1") || exit
if ((size > $2)); then echo "it has $size bytes, over the limit of $2"; exit 1; fi
cat -- "$1""#;
const WRITE: &str = r#"mkdir -p -- "$(dirname -- "$1")" && head -c "$2" > "$1""#;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum ContainerAction {
    Exec {
        command: String,
        /// In seconds.
        timeout: Option<f64>,
        /// As `nobody`, who can read the task's files but not change them.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unprivileged: bool,
    },
    Read {
        path: String,
    },
    Write {
        path: String,
        text: String,
    },
    Browse {
        steps: Vec<PageStep>,
    },
    /// Has the domain's outside agent do the whole task.
    Agent {
        instruction: String,
    },
}

/// The error is for the harness.
pub type ActionResult = Result<Value, String>;

impl TaskContainer<'_> {
    /// A lost container is no fault of ours, and may be none of the harness's.
    pub async fn act(
        &self,
        action: &ContainerAction,
    ) -> Result<Result<ActionResult, ContainerLost>> {
        match (self.perform(action).await, self.order.log) {
            (Ok(result), Some(log)) => log.recall_or_record(action, result).map(Ok),
            (performed, _) => Ok(performed),
        }
    }

    async fn perform(&self, action: &ContainerAction) -> Result<ActionResult, ContainerLost> {
        if let ContainerAction::Exec { command: word, .. }
        | ContainerAction::Read { path: word }
        | ContainerAction::Write { path: word, .. } = action
            && (word.len() > MAX_ARGUMENT_LEN || word.contains('\0'))
        {
            return Ok(Err(format!(
                "a command or path may have {MAX_ARGUMENT_LEN} bytes and no NUL; use ctx.write"
            )));
        }
        match action {
            ContainerAction::Exec { command, timeout, unprivileged } => {
                let Ok(timeout) = timeout.map_or(Ok(DEFAULT_TIMEOUT), Duration::try_from_secs_f64)
                else {
                    return Ok(Err("`timeout` must be a number of seconds".into()));
                };
                let mut command = self.command(command);
                command.timeout = command.timeout.min(timeout);
                command.user = unprivileged.then_some(NOBODY).or(command.user);
                let CommandOutput { output, status } = self.environment.run(command).await?;
                Ok(Ok(json!({"output": output, "status": status, "timed_out": status.is_none()})))
            }
            ContainerAction::Read { path } => {
                let arguments = &[path, &*MAX_READ_SIZE.to_string()];
                let command =
                    ContainerCommand { arguments, max_output: MAX_READ_SIZE, ..self.command(READ) };
                let ran = self.environment.run(command).await?;
                Ok(printed(ran, "read", path).map(|text| json!({"text": text})))
            }
            ContainerAction::Write { path, text } => {
                let arguments = &[path, &*text.len().to_string()];
                let command =
                    ContainerCommand { arguments, input: text.as_bytes(), ..self.command(WRITE) };
                Ok(printed(self.environment.run(command).await?, "write", path).map(|_| json!({})))
            }
            ContainerAction::Browse { steps } => self.browse(steps).await,
            ContainerAction::Agent { instruction } => self.run_agent(instruction).await,
        }
    }

    pub(super) fn command<'a>(&'a self, script: &'a str) -> ContainerCommand<'a> {
        ContainerCommand {
            user: self.task.work.user.as_deref(),
            variables: &self.variables,
            ..ContainerCommand::new(script, self.containers.time_for(self.task))
        }
    }
}

fn printed(
    CommandOutput { output, status }: CommandOutput,
    verb: &str,
    path: &str,
) -> Result<String, String> {
    match status {
        Some(0) => Ok(output),
        _ => Err(format!(
            "cannot {verb} {path}: {}",
            output.trim().rsplit(": ").next().unwrap_or("")
        )),
    }
}
