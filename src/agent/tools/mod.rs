//! What an agent can do: a file for each tool.
//!
//! A tool's error goes back to the agent and says how to recover.

mod addresses;
mod app;
mod bash;
mod browser;
mod edit;
mod grep;
mod lent;
mod list;
mod page;
mod place;
mod read;
mod web;
mod write;

use std::io::{self, ErrorKind};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;

pub use self::addresses::Addresses;
use self::addresses::Provenance;
pub use self::bash::Shell;
use self::browser::BrowserTools;
pub use self::lent::Lent;
pub use self::web::{Source, Visit, WebTools};
use super::{Entry, Workspace};
use crate::browser::Browser;
use crate::error::{Context, Error, Result};
use crate::model::{Message, ToolCall, ToolSpec};
use crate::runtime::redact;
use crate::sandbox::Jail;

const LEAST_OUTPUT_BYTES: usize = 1_000;
const MOST_OUTPUT_BYTES: usize = 50_000;

#[derive(Debug)]
enum ToolError {
    /// The agent can mend it.
    Agent(String),
    Fault(Error),
}

impl ToolError {
    fn new(message: impl Into<String>) -> Self {
        Self::Agent(message.into())
    }

    fn of_io(path: &str, cause: &io::Error) -> Self {
        match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                Self::Fault(Error::Fault(format!("cannot write {path}: {cause}")))
            }
            ErrorKind::NotFound => {
                Self::new(format!("{path} does not exist. Use `list` to see what does."))
            }
            _ => Self::new(format!("{path}: {cause}. Use a path inside your folder.")),
        }
    }
}

/// A tool that works on files. The type is its arguments.
trait FileTool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;

    /// `room` is the most bytes that its output may take.
    fn run(self, workspace: &Workspace, room: usize) -> Result<String, ToolError>;
}

pub struct Toolbox<'a> {
    workspace: &'a Workspace,
    /// `None` for an agent that may only read.
    jail: Option<&'a Jail>,
    lent: Vec<Lent<'a>>,
    extras: Extras<'a>,
    is_empty: bool,
}

/// What only some agents have.
#[derive(Default, Clone, Copy)]
pub struct Extras<'a> {
    pub web: Option<WebTools<'a>>,
    pub browser: Option<&'a Browser>,
    /// For `bash` in a folder of the user's.
    pub shell: Option<Shell<'a>>,
    pub addresses: Addresses<'a>,
}

impl<'a> Toolbox<'a> {
    pub fn read_only(workspace: &'a Workspace) -> Self {
        Self { workspace, jail: None, lent: Vec::new(), extras: Extras::default(), is_empty: false }
    }

    /// `bash` is left out where the jail cannot confine it.
    pub fn full(workspace: &'a Workspace, jail: &'a Jail) -> Self {
        Self { jail: Some(jail), ..Self::read_only(workspace) }
    }

    /// For a model that cannot call tools.
    pub fn empty(workspace: &'a Workspace) -> Self {
        Self { is_empty: true, ..Self::read_only(workspace) }
    }

    pub fn with(mut self, tool: Lent<'a>) -> Self {
        self.lent.push(tool);
        self
    }

    pub fn with_extras(self, extras: Extras<'a>) -> Self {
        Self { extras, ..self }
    }

    /// Whether a turn that is cut short is undone, and so can be run again.
    pub(super) fn rolls_back(&self) -> bool {
        self.workspace.rolls_back()
    }

    fn has_bash(&self) -> bool {
        self.jail.is_some_and(|jail| jail.is_enforced() || self.extras.shell.is_some())
    }

    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        fn of<T: FileTool>() -> ToolSpec {
            spec::<T>(T::NAME, T::DESCRIPTION)
        }
        if self.is_empty {
            return Vec::new();
        }
        let mut specs = vec![of::<read::Read>(), of::<list::List>(), of::<grep::Grep>()];
        if self.jail.is_some() {
            specs.extend([of::<write::Write>(), of::<edit::Edit>()]);
            let description = bash::description(self.extras.shell);
            specs.extend(self.has_bash().then(|| spec::<bash::Bash>(bash::NAME, description)));
        }
        specs.extend(self.lent.iter().map(|tool| tool.spec.clone()));
        specs.extend(self.extras.web.iter().flat_map(|_| WebTools::specs()));
        specs.extend(self.extras.browser.iter().flat_map(|_| BrowserTools::specs()));
        specs
    }

    /// Call before running the calls of the transcript's entry number `step`.
    pub(super) fn prepare(&self, calls: &[ToolCall], step: usize) -> Result<()> {
        let changes = |call: &ToolCall| {
            [write::Write::NAME, edit::Edit::NAME, bash::NAME].contains(&call.name.as_str())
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
        so_far: &[Entry],
    ) -> Result<Message> {
        let provenance = Provenance { rule: self.extras.addresses, so_far };
        let (content, is_error) = match self
            .dispatch(call, room.clamp(LEAST_OUTPUT_BYTES, MOST_OUTPUT_BYTES), provenance)
            .await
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
        provenance: Provenance<'_>,
    ) -> Result<String, ToolError> {
        if let Some(tool) = self.lent.iter().find(|tool| tool.spec.name == call.name) {
            return tool.run(call, room).await;
        }
        match (call.name.as_str(), self.jail) {
            (read::Read::NAME, _) => self.on_files::<read::Read>(call, room).await,
            (list::List::NAME, _) => self.on_files::<list::List>(call, room).await,
            (grep::Grep::NAME, _) => self.on_files::<grep::Grep>(call, room).await,
            (write::Write::NAME, Some(_)) => self.on_files::<write::Write>(call, room).await,
            (edit::Edit::NAME, Some(_)) => self.on_files::<edit::Edit>(call, room).await,
            (bash::NAME, Some(jail)) if self.has_bash() => {
                let shell = self.extras.shell;
                arguments::<bash::Bash>(call)?.run(self.workspace, jail, shell, room).await
            }
            (name, _)
                if let Some(web) = self.extras.web
                    && WebTools::has(name) =>
            {
                web.run(call, room, provenance).await
            }
            (name, _)
                if let Some(browser) = self.extras.browser
                    && BrowserTools::has(name) =>
            {
                let (workspace, web) = (self.workspace, self.extras.web);
                BrowserTools { browser, workspace, web, provenance }.run(call, room).await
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
        let (tool, workspace) = (arguments::<T>(call)?, self.workspace.clone());
        let ran = tokio::task::spawn_blocking(move || tool.run(&workspace, room)).await;
        ran.or_fault(format_args!("the tool {} crashed", T::NAME)).map_err(ToolError::Fault)?
    }
}

fn spec<T: JsonSchema>(name: &'static str, description: &'static str) -> ToolSpec {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    for key in ["$schema", "title"] {
        schema.remove(key);
    }
    ToolSpec { name: name.into(), description: description.into(), parameters: schema.to_value() }
}

fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, ToolError> {
    let written = Some(call.arguments.trim()).filter(|written| !written.is_empty()).unwrap_or("{}");
    serde_json::from_str(written).map_err(|cause| {
        ToolError::new(format!(
            "bad arguments: {cause}. Send one JSON object that fits the tool's schema."
        ))
    })
}

#[cfg(test)]
mod tests;
