//! Model calls from outside any sandbox. They take the same path as a task's.

use serde_json::{Value, json};

use super::Evaluator;
use super::calls::{CallDenial, CallLimits, CallRequest, CallSource, LEARN, TaskCalls};
use super::protocol::{CallResult, RunnerMessage};
use super::trace::Trace;
use crate::error::{Error, ErrorContext, Result};
use crate::model::CallOrigin;
use crate::types::Stage;

/// They are of no one task, so they have the limits of `learn`.
pub struct DirectCalls<'a>(TaskCalls<'a>);

impl<'a> DirectCalls<'a> {
    pub fn new(evaluator: &'a Evaluator) -> Self {
        let origin =
            CallOrigin { stage: Stage::Answer, harness: "test", task: LEARN, round: 0, repeat: 0 };
        let limits = CallLimits::in_learn(&evaluator.domain.config.limits, None);
        Self(TaskCalls::new(evaluator, origin, limits))
    }

    /// `line` is a `call` or an `http` of the protocol, and the result is the fields of its `reply`.
    pub async fn answer(&mut self, line: &str) -> Result<Value> {
        let (call, request) = match serde_json::from_str(line).or_input("cannot read a call")? {
            RunnerMessage::Call { call, request, role } => (call, CallRequest::Chat(request, role)),
            RunnerMessage::Http { call, request } => (call, CallRequest::Http(request)),
            _ => return Err(Error::Input("only a model can be called here".into())),
        };
        let trace = &mut Trace::default();
        let result = match self.0.begin(CallSource::Harness(call), request, trace) {
            Ok(()) => {
                let lost = || Error::Fault("a call was lost".into());
                let finished = self.0.next().await.ok_or_else(lost)?;
                self.0.record(finished, trace)?
            }
            Err(CallDenial::Answered(result)) => result,
            Err(CallDenial::Overran(limit)) => CallResult::Error(limit),
            Err(CallDenial::Stopped(reason)) => return Err(reason),
        };
        Ok(json!(result))
    }
}
