//! `bash`: a command in the jail.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::oneshot;

use super::tool::ToolError;
use crate::agent::workspace::Workspace;
use crate::error::{ErrorContext, Result};
use crate::sandbox::{Jail, JailJob, JailOutput};

pub const NAME: &str = "bash";
const OFFLINE: &str = "Run a bash command in your folder. It has python3 and the usual tools, \
    and no network. Nothing that it starts outlives it.";
const ONLINE: &str = "Run a bash command in your folder. It has python3, the usual tools and the \
    network. Nothing that it starts outlives it.";

const DEFAULT_SECONDS: u64 = 120;
const MAX_SECONDS: u64 = 600;

const NO_JAIL: &str = "no sandbox works here, so it could do whatever the user can";
const NO_HIDING: &str = "the sandbox here cannot hide the workspace's secret files from it";

/// Puts a question to the user. No answer is a no.
pub type Confirm<'a> = &'a dyn Fn(String) -> oneshot::Receiver<bool>;

/// What `bash` may do in a folder of the user's.
#[derive(Clone, Copy)]
pub struct ShellOptions<'a> {
    pub network: bool,
    /// `None` if no one is there to ask.
    pub ask: Option<Confirm<'a>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct BashTool {
    command: String,
    /// Seconds before it is killed: 120 by default, and 600 at most.
    timeout: Option<u64>,
}

pub fn description(shell: Option<ShellOptions<'_>>) -> &'static str {
    if shell.is_some_and(|shell| shell.network) { ONLINE } else { OFFLINE }
}

impl BashTool {
    pub async fn run(
        self,
        workspace: &Workspace,
        jail: &Jail,
        shell: Option<ShellOptions<'_>>,
        room: usize,
    ) -> Result<String, ToolError> {
        let timeout =
            Duration::from_secs(self.timeout.unwrap_or(DEFAULT_SECONDS).clamp(1, MAX_SECONDS));
        // On stdin, a script may be of any length. `eval` has read it all before any part of it runs.
        let mut job = workspace.job(["bash", "-c", "eval \"$(cat)\""].map(String::from).into());
        if let Some(shell) = shell {
            job = shell.confine(job, &self.command, workspace, jail).await?;
        }
        let job = JailJob { stdin: self.command, timeout, output_cap: room, ..job };
        match jail.run(job).await.map_err(ToolError::Fault)? {
            JailOutput { status: Some(0), output } if output.is_empty() => {
                Ok("[No output.]".to_owned())
            }
            JailOutput { status: Some(0), output } => Ok(output),
            JailOutput { status: Some(status), output } => {
                Err(ToolError::new(format!("exit status {status}\n{output}")))
            }
            JailOutput { status: None, output } => {
                Err(ToolError::new(format!("killed after {timeout:?}; do less at once\n{output}")))
            }
        }
    }
}

impl ShellOptions<'_> {
    /// What the jail cannot rule out, the user must agree to.
    async fn confine(
        self,
        job: JailJob,
        command: &str,
        workspace: &Workspace,
        jail: &Jail,
    ) -> Result<JailJob, ToolError> {
        let searched = workspace.clone();
        let hidden = tokio::task::spawn_blocking(move || searched.secret_files()).await;
        let hidden = hidden.or_fault("cannot look for secret files").map_err(ToolError::Fault)?;
        if !jail.is_enforced() {
            self.consent(command, NO_JAIL).await?;
        } else if !hidden.is_empty() && !jail.can_hide() {
            self.consent(command, NO_HIDING).await?;
        }
        Ok(JailJob { hidden, network: self.network, stays_limited: true, ..job })
    }

    async fn consent(self, command: &str, danger: &str) -> Result<(), ToolError> {
        let question = format!("Run this command? Beware: {danger}.\n{command}");
        let why = match self.ask {
            Some(ask) if ask(question).await == Ok(true) => return Ok(()),
            Some(_) => "the user declined it".to_owned(),
            None => format!("{danger}, and there is no terminal on which to ask"),
        };
        Err(ToolError::new(format!("the command was not run: {why}. Go on with the other tools.")))
    }
}
