//! `iteration.json`: what one round of the search is to propose, and what it sent to gate 2.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::candidate::CandidateId;

/// An iteration's plan, fixed when it begins so that a resumed run follows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IterationPlan {
    pub iteration: usize,
    #[serde(rename = "slots")]
    pub specs: Vec<ProposalSpec>,
    /// The verified candidates that early cuts compare with.
    #[serde(default)]
    pub rivals: Vec<CandidateId>,
    /// `None` where its candidates are scored in full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub race: Option<RacePlan>,
    pub adjudication: Option<Adjudication>,
    pub finished: bool,
}

/// How far an iteration's candidates are run. The agents can read it, and it holds no result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RacePlan {
    /// The ids of the search tasks of gate 1.
    pub screen: Vec<String>,
    /// Those of them that a parent had run already, so that a proposer could read its traces.
    pub read: Vec<String>,
    /// What a task run must be worth; see `search/strategy/pace.rs`.
    pub price: f64,
    /// The task runs that are kept for the finish.
    pub held_back: usize,
}

/// Those that a race's winner is chosen among, and the validation tasks that all of them run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finalists {
    pub candidates: Vec<CandidateId>,
    pub tasks: Vec<String>,
}

/// One candidate to be proposed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProposalSpec {
    pub candidate_id: CandidateId,
    pub parent: CandidateId,
    pub aim: String,
    /// How many task runs its proposer may spend on drafts.
    #[serde(default)]
    pub tries: usize,
    /// The settings that the tuner chose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knobs: Option<Map<String, Value>>,
    /// It is written in one request, whatever the run's proposer is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rewrite: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restart: bool,
}

impl ProposalSpec {
    pub fn new(candidate_id: CandidateId, parent: CandidateId, aim: String) -> Self {
        Self {
            candidate_id,
            parent,
            aim,
            tries: 0,
            knobs: None,
            is_rewrite: false,
            is_restart: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Adjudication {
    pub pick: CandidateId,
    pub reason: String,
    pub by: PickedBy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PickedBy {
    Adjudicator,
    /// There was no adjudicator, or nothing to choose between.
    Numbers,
    /// The adjudicator's pick was unreadable or impossible.
    Fallback,
}
