//! `candidate.json` and `iteration.json`.
//!
//! The agents read these, so they hold nothing from validation but a verdict.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Constraint, Figures, Knob};

/// A candidate's number within its run, written `candidate-4`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct CandidateId(pub usize);

impl CandidateId {
    pub const FIRST_SEED: Self = Self(0);
}

impl fmt::Display for CandidateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "candidate-{}", self.0)
    }
}

impl FromStr for CandidateId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix("candidate-").unwrap_or(text).parse();
        number
            .map(Self)
            .map_err(|_| format!("`{text}` is not a candidate; write one as candidate-4"))
    }
}

impl From<CandidateId> for String {
    fn from(id: CandidateId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CandidateId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The same files as an earlier candidate.
    Duplicate,
    /// Refused by the checks.
    Invalid,
    /// Refused by the reviewer or the operator.
    Blocked,
    /// Stopped early in gate 1, as it very probably could not reach the frontier.
    Cut,
    /// Failed on more than half of the search tasks.
    Failed,
    /// Through gate 1, and not sent to gate 2.
    Scored,
    /// Its search result did not hold on validation.
    Unconfirmed,
    Verified,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub candidate_id: CandidateId,
    pub iteration: usize,
    pub parent: Option<CandidateId>,
    /// The proposer's hypothesis, or where a seed came from.
    pub proposal: String,
    /// `None` until it is refused or through gate 1.
    pub outcome: Option<Outcome>,
    /// Why it was refused.
    pub reason: Option<String>,
    /// The search score.
    pub score: Option<f64>,
    pub search: Option<Figures>,
    /// Its figures on the search tasks that it ran before it was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<Figures>,
    /// The constraints that its search figures break.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<Constraint>,
    pub review: Option<Review>,
    /// The hash of `harness/`; `None` while it is with its proposer.
    pub hash: Option<String>,
    pub knobs: Vec<Knob>,
    /// Each time that it went back to its proposer.
    pub returns: Vec<Return>,
    /// How many times the operator had changed direction when it was begun.
    pub redirects: usize,
}

impl Candidate {
    pub fn new(candidate_id: CandidateId, iteration: usize, parent: Option<CandidateId>) -> Self {
        Self {
            candidate_id,
            iteration,
            parent,
            proposal: String::new(),
            outcome: None,
            reason: None,
            score: None,
            search: None,
            partial: None,
            breaks: Vec::new(),
            review: None,
            hash: None,
            knobs: Vec::new(),
            returns: Vec::new(),
            redirects: 0,
        }
    }

    pub fn is_seed(&self) -> bool {
        self.iteration == 0
    }

    pub fn is(&self, outcome: Outcome) -> bool {
        self.outcome == Some(outcome)
    }

    /// It has passed the checks, and no reviewer has seen this draft.
    pub fn awaits_review(&self) -> bool {
        self.outcome.is_none() && self.hash.is_some() && self.review.is_none()
    }

    /// Review, or the operator, lets it go to gate 1.
    pub fn is_cleared(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.passed || review.overridden)
    }

    /// Only such a block can be overridden: a table of answers cannot.
    pub fn is_blocked_by_review(&self) -> bool {
        self.is(Outcome::Blocked) && self.review.is_some() && !self.is_cleared()
    }
}

/// A draft that was sent back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Return {
    pub hash: String,
    /// What it becomes if it comes back unchanged.
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub passed: bool,
    pub blockers: Vec<Blocker>,
    /// Inputs that gate 1 runs unscored, as crash checks.
    pub tests: Vec<Value>,
    pub notes: String,
    /// The files that a reviewer who passed it named as read.
    pub files_read: Vec<String>,
    /// What the adjudicator said, where reviewers disagreed.
    pub ruling: Option<String>,
    /// Blockers whose quote is not in the file, or that were overruled.
    pub dismissed: Vec<Blocker>,
    /// The operator sent it on despite the review.
    pub overridden: bool,
    /// The `tests` that it failed on.
    pub crashes: Vec<Crash>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    pub input: Value,
    pub error: String,
    pub parent_too: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Blocker {
    pub file: String,
    pub line: usize,
    pub quote: String,
    pub reason: String,
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {} (`{}`)", self.file, self.line, self.reason, self.quote)
    }
}

/// An iteration's plan, fixed when it begins so that a resumed run follows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    pub iteration: usize,
    pub slots: Vec<Slot>,
    /// The verified candidates that early cuts compare with.
    #[serde(default)]
    pub rivals: Vec<CandidateId>,
    pub adjudication: Option<Adjudication>,
    pub finished: bool,
}

/// One candidate to be proposed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slot {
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
    pub by: Decider,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Adjudicator,
    /// There was no adjudicator, or nothing to choose between.
    Numbers,
    /// The adjudicator's pick was unreadable or impossible.
    Fallback,
}
