//! What an agent can do: a file for each tool.
//!
//! A tool's error goes back to the agent and says how to recover.

mod addresses;
mod app;
mod bash;
mod browser;
mod custom;
mod edit;
mod grep;
mod list;
mod output;
mod path;
mod read;
mod site;
#[cfg(test)]
mod tests;
mod tool;
mod web;
mod write;

use self::addresses::GivenAddresses;
pub use self::addresses::UnknownAddresses;
pub use self::bash::ShellOptions;
use self::browser::BrowserTools;
pub use self::custom::CustomTool;
use self::tool::{FileTool, ToolError, parse_arguments, tool_spec};
pub use self::web::{WebSource, WebTools, WebVisit};
use super::browser::Browser;
use super::transcript::TranscriptEntry;
use super::workspace::Workspace;
use crate::error::{ErrorContext, Result};
use crate::model::{Message, ToolCall, ToolSpec};
use crate::runtime::redact;
use crate::sandbox::Jail;

const MIN_OUTPUT_BYTES: usize = 1_000;
const MAX_OUTPUT_BYTES: usize = 50_000;

pub struct Toolbox<'a> {
    workspace: &'a Workspace,
    /// `None` for an agent that may only read.
    jail: Option<&'a Jail>,
    custom: Vec<CustomTool<'a>>,
    optional: OptionalTools<'a>,
    is_empty: bool,
}

/// What only some agents have.
#[derive(Default, Clone, Copy)]
pub struct OptionalTools<'a> {
    pub web: Option<WebTools<'a>>,
    pub browser: Option<&'a Browser>,
    /// For `bash` in a folder of the user's.
    pub shell: Option<ShellOptions<'a>>,
    pub addresses: UnknownAddresses<'a>,
}

impl<'a> Toolbox<'a> {
    pub fn read_only(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            jail: None,
            custom: Vec::new(),
            optional: OptionalTools::default(),
            is_empty: false,
        }
    }

    /// `bash` is left out where the jail cannot confine it.
    pub fn full(workspace: &'a Workspace, jail: &'a Jail) -> Self {
        Self { jail: Some(jail), ..Self::read_only(workspace) }
    }

    /// For a model that cannot call tools.
    pub fn empty(workspace: &'a Workspace) -> Self {
        Self { is_empty: true, ..Self::read_only(workspace) }
    }

    pub fn with(mut self, tool: CustomTool<'a>) -> Self {
        self.custom.push(tool);
        self
    }

    pub fn with_optional(self, optional: OptionalTools<'a>) -> Self {
        Self { optional, ..self }
    }

    /// Whether a turn that is cut short is undone, and so can be run again.
    pub(super) fn rolls_back(&self) -> bool {
        self.workspace.rolls_back()
    }

    fn has_bash(&self) -> bool {
        self.jail.is_some_and(|jail| jail.is_enforced() || self.optional.shell.is_some())
    }

    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        fn of<T: FileTool>() -> ToolSpec {
            tool_spec::<T>(T::NAME, T::DESCRIPTION)
        }
        if self.is_empty {
            return Vec::new();
        }
        let mut specs =
            vec![of::<read::ReadTool>(), of::<list::ListTool>(), of::<grep::GrepTool>()];
        if self.jail.is_some() {
            specs.extend([of::<write::WriteTool>(), of::<edit::EditTool>()]);
            let description = bash::description(self.optional.shell);
            specs.extend(
                self.has_bash().then(|| tool_spec::<bash::BashTool>(bash::NAME, description)),
            );
        }
        specs.extend(self.custom.iter().map(|tool| tool.spec.clone()));
        specs.extend(self.optional.web.iter().flat_map(|_| WebTools::specs()));
        specs.extend(self.optional.browser.iter().flat_map(|_| BrowserTools::specs()));
        specs
    }

    /// Call before running the calls of the transcript's entry number `step`.
    pub(super) fn prepare(&self, calls: &[ToolCall], step: usize) -> Result<()> {
        let changes = |call: &ToolCall| {
            [write::WriteTool::NAME, edit::EditTool::NAME, bash::NAME].contains(&call.name.as_str())
        };
        if self.jail.is_some() && calls.iter().any(changes) {
            self.workspace.begin_step(step)
        } else {
            Ok(())
        }
    }

    pub(super) async fn run(
        &self,
        call: &ToolCall,
        room: usize,
        so_far: &[TranscriptEntry],
    ) -> Result<Message> {
        let policy = GivenAddresses { rule: self.optional.addresses, so_far };
        let (content, is_error) =
            match self.dispatch(call, room.clamp(MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES), policy).await
            {
                Ok(output) => (output, false),
                Err(ToolError::Agent(message)) => (format!("Error: {message}"), true),
                Err(ToolError::Fault(fault)) => return Err(fault),
            };
        let content = redact::all(&content).into_owned();
        Ok(Message::Tool { call_id: call.id.clone(), content, is_error })
    }

    async fn dispatch(
        &self,
        call: &ToolCall,
        room: usize,
        policy: GivenAddresses<'_>,
    ) -> Result<String, ToolError> {
        if let Some(tool) = self.custom.iter().find(|tool| tool.spec.name == call.name) {
            return tool.run(call, room).await;
        }
        match (call.name.as_str(), self.jail) {
            (read::ReadTool::NAME, _) => self.on_files::<read::ReadTool>(call, room).await,
            (list::ListTool::NAME, _) => self.on_files::<list::ListTool>(call, room).await,
            (grep::GrepTool::NAME, _) => self.on_files::<grep::GrepTool>(call, room).await,
            (write::WriteTool::NAME, Some(_)) => {
                self.on_files::<write::WriteTool>(call, room).await
            }
            (edit::EditTool::NAME, Some(_)) => self.on_files::<edit::EditTool>(call, room).await,
            (bash::NAME, Some(jail)) if self.has_bash() => {
                let shell = self.optional.shell;
                parse_arguments::<bash::BashTool>(call)?
                    .run(self.workspace, jail, shell, room)
                    .await
            }
            (name, _)
                if let Some(web) = self.optional.web
                    && WebTools::has(name) =>
            {
                web.run(call, room, policy).await
            }
            (name, _)
                if let Some(browser) = self.optional.browser
                    && BrowserTools::has(name) =>
            {
                let (workspace, web) = (self.workspace, self.optional.web);
                BrowserTools { browser, workspace, web, policy }.run(call, room).await
            }
            (other, _) => {
                let names: Vec<_> = self.specs().into_iter().map(|spec| spec.name).collect();
                Err(ToolError::new(format!(
                    "there is no tool `{other}`. Yours are: {}.",
                    names.join(", ")
                )))
            }
        }
    }

    /// On another thread: a long search must not stall the clocks of running tasks.
    async fn on_files<T: FileTool>(
        &self,
        call: &ToolCall,
        room: usize,
    ) -> Result<String, ToolError> {
        let (tool, workspace) = (parse_arguments::<T>(call)?, self.workspace.clone());
        let ran = tokio::task::spawn_blocking(move || tool.run(&workspace, room)).await;
        ran.or_fault(format_args!("the tool {} crashed", T::NAME)).map_err(ToolError::Fault)?
    }
}
