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
    pub adjudication: Option<Adjudication>,
    pub finished: bool,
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
