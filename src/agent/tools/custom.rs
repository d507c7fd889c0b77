//! A tool that a layer above adds to an agent, such as the history's queries.

use std::sync::Arc;

use futures::future::{FutureExt, LocalBoxFuture};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::tool::{ToolError, parse_arguments, tool_spec};
use crate::error::{Error, ErrorContext, Result};
use crate::model::{ToolCall, ToolSpec};
use crate::text;

type ToolHandler<'a> =
    dyn Fn(&ToolCall) -> Result<LocalBoxFuture<'a, Result<String>>, ToolError> + 'a;

pub struct CustomTool<'a> {
    pub(super) spec: ToolSpec,
    work: Box<ToolHandler<'a>>,
}

impl<'a> CustomTool<'a> {
    /// `T` is its arguments. An [`Error::Input`] goes back to the agent, and any other stops the run.
    pub fn new<T: DeserializeOwned + JsonSchema, F: Future<Output = Result<String>> + 'a>(
        name: &'static str,
        description: &'static str,
        work: impl Fn(T) -> F + 'a,
    ) -> Self {
        let work = move |call: &ToolCall| Ok(work(parse_arguments(call)?).boxed_local());
        Self { spec: tool_spec::<T>(name, description), work: Box::new(work) }
    }

    /// On another thread: it must not stall the clocks of running tasks.
    pub fn blocking<T: DeserializeOwned + JsonSchema + Send + 'static>(
        name: &'static str,
        description: &'static str,
        work: impl Fn(T) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let work = Arc::new(work);
        Self::new(name, description, move |arguments| {
            let work = Arc::clone(&work);
            let ran = tokio::task::spawn_blocking(move || work(arguments));
            ran.map(move |ran| ran.or_fault(format_args!("the tool {name} crashed"))?)
        })
    }

    pub(super) async fn run(&self, call: &ToolCall, room: usize) -> Result<String, ToolError> {
        match (self.work)(call)?.await {
            Ok(output) => Ok(text::shorten(&output, room).into_owned()),
            Err(Error::Input(message)) => Err(ToolError::Agent(message)),
            Err(fault) => Err(ToolError::Fault(fault)),
        }
    }
}
