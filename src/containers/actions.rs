//! `ctx.exec`, `ctx.read` and `ctx.write`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::container::TaskContainer;
use crate::error::Result;
use crate::sandbox::{CommandOutput, ContainerCommand, ContainerLost, NOBODY};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_OUTPUT_LEN: usize = 100_000;
const MAX_READ_SIZE: usize = 1_000_000;

/// Linux takes no argument over 128 KiB.
const MAX_ARGUMENT_LEN: usize = 100_000;

const READ: &str = r#"size=$(wc -c < "$1") || exit
if ((size > $2)); then echo "it has $size bytes, over the limit of $2"; exit 1; fi
cat -- "$1""#;
const WRITE: &str = r#"mkdir -p -- "$(dirname -- "$1")" && head -c "$2" > "$1""#;

#[derive(Debug, Clone, Serialize, Deserialize)]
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
}

impl TaskContainer<'_> {
    /// The inner error is for the harness.
    pub async fn act(
        &self,
        action: &ContainerAction,
    ) -> Result<Result<Value, String>, ContainerLost> {
        let (ContainerAction::Exec { command: word, .. }
        | ContainerAction::Read { path: word }
        | ContainerAction::Write { path: word, .. }) = action;
        if word.len() > MAX_ARGUMENT_LEN || word.contains('\0') {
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
        }
    }

    pub(super) fn command<'a>(&'a self, script: &'a str) -> ContainerCommand<'a> {
        ContainerCommand {
            script,
            arguments: &[],
            input: &[],
            user: self.task.work.user.as_deref(),
            variables: &self.variables,
            timeout: self.containers.time_for(self.task),
            max_output: MAX_OUTPUT_LEN,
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
