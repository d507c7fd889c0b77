//! A tool that a layer above lends to an agent, such as the history's queries.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{ToolError, arguments, spec};
use crate::error::{Context, Error, Result};
use crate::model::{ToolCall, ToolSpec};
use crate::text;

type Work = dyn Fn(&ToolCall) -> Result<String, ToolError> + Send + Sync;

pub struct Lent {
    pub(super) spec: ToolSpec,
    work: Arc<Work>,
}

impl Lent {
    /// `T` is its arguments. An [`Error::Input`] goes back to the agent, and any other stops the run.
    pub fn new<T: DeserializeOwned + JsonSchema>(
        name: &'static str,
        description: &'static str,
        work: impl Fn(T) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let work = move |call: &ToolCall| {
            work(arguments(call)?).map_err(|error| match error {
                Error::Input(message) => ToolError::Agent(message),
                fault => ToolError::Fault(fault),
            })
        };
        Self { spec: spec::<T>(name, description), work: Arc::new(work) }
    }

    /// On another thread: it must not stall the clocks of running tasks.
    pub(super) async fn run(&self, call: &ToolCall, room: usize) -> Result<String, ToolError> {
        let (work, call) = (Arc::clone(&self.work), call.clone());
        let ran = tokio::task::spawn_blocking(move || work(&call)).await;
        let crashed = format!("the tool {} crashed", self.spec.name);
        let output = ran.or_fault(crashed).map_err(ToolError::Fault)??;
        Ok(text::shorten(&output, room).into_owned())
    }
}
