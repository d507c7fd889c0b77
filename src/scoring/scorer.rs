//! The interface of every scorer, and what a scorer is given.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::evidence::ScorerControls;
use crate::containers::{Submission, TaskContainers, TestEnvironment};
use crate::dataset::{ExpectedValueRules, NoExpectedValueRules, Task, Tasks};
use crate::error::Result;
use crate::model::{CallOrigin, Model, ReplyCache};
use crate::runtime::ContentionGuard;
use crate::sandbox::{PythonPackages, Sandbox};
use crate::types::{Graded, TaskResult};

#[async_trait(?Send)]
pub trait Scorer {
    async fn grade(&self, case: ScoringCase<'_>, services: &ScoringServices<'_>) -> Result<Graded>;

    /// How it scores, in a phrase, for the agents.
    fn describe(&self) -> String;

    /// All that its scores depend on. Runs store its hash, so its form must never change.
    fn identity(&self) -> ScorerIdentity;

    /// More that they depend on, as hashes, each by the name that a refusal to resume uses.
    fn more_hashes(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn expectations(&self) -> &dyn ExpectedValueRules {
        &NoExpectedValueRules
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties::default()
    }

    /// Where tasks are folders, each with a container to work in.
    fn environment(&self) -> Option<&TestEnvironment> {
        None
    }

    /// Why a task that scoring revision 0 scored might now score otherwise, if it might.
    fn change_since_revision_0(&self, _result: &TaskResult) -> Option<&'static str> {
        None
    }
}

pub struct ScorerIdentity {
    pub method: Value,
    /// The options of the rule that it is, or that it checks answers with.
    pub rule: Option<Value>,
}

impl ScorerIdentity {
    pub fn of(method: impl Into<Value>) -> Self {
        Self { method: method.into(), rule: None }
    }
}

#[derive(Default)]
pub struct ScorerProperties {
    /// Its scores run from 0 to 1.
    pub is_bounded: bool,
    /// It scores any text, so `check` can try nonsense on it.
    pub takes_text: bool,
    /// The expected value, given as the answer, should score in full.
    pub expects_itself: bool,
    /// It needs the seeds' answers to the tasks at hand, as controls.
    pub uses_seed_answers: bool,
    /// A candidate could write its own score.
    pub is_self_reported: bool,
}

/// One answer to be scored.
#[derive(Clone, Copy)]
pub struct ScoringCase<'a> {
    pub task: &'a Task,
    pub answer: &'a Value,
    /// What the harness left in the task's container, if it had one.
    pub submission: Option<&'a Submission>,
    /// For the calls that scoring makes.
    pub origin: CallOrigin<'a>,
    pub evidence: &'a ScorerControls,
}

/// What scorers may use.
pub struct ScoringServices<'a> {
    pub sandbox: &'a Sandbox,
    pub packages: &'a PythonPackages,
    pub containers: Option<&'a TaskContainers>,
    pub contention: &'a ContentionGuard,
    pub judges: &'a [Model],
    pub cache: &'a ReplyCache,
    pub tasks: &'a Tasks,
    /// For an answer that is run in order to be scored.
    pub timeout: Duration,
}
