//! `candidate.json`: one harness of a run, and how far it has come.
//!
//! The agents read it, so it holds nothing from validation but a verdict.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::constraint::Constraint;
use super::results::{Knob, Metrics};
use crate::error::Result;

const SEED_PREFIX: &str = "Seed: ";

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
    /// Stopped early in a gate, as it was unlikely to reach the frontier.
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

/// Where a candidate is on its way. A draft that is sent back is `Drafting` again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Option<Outcome>", from = "Option<Outcome>")]
pub enum CandidateState {
    /// With its proposer, or in the checks.
    Drafting,
    AwaitingReview,
    /// Review, or the operator, lets it go to gate 1.
    Cleared,
    Settled(Outcome),
}

impl From<CandidateState> for Option<Outcome> {
    fn from(state: CandidateState) -> Self {
        match state {
            CandidateState::Settled(outcome) => Some(outcome),
            CandidateState::Drafting | CandidateState::AwaitingReview | CandidateState::Cleared => {
                None
            }
        }
    }
}

impl From<Option<Outcome>> for CandidateState {
    fn from(outcome: Option<Outcome>) -> Self {
        outcome.map_or(Self::Drafting, Self::Settled)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub candidate_id: CandidateId,
    pub iteration: usize,
    pub parent: Option<CandidateId>,
    /// The proposer's hypothesis, or where a seed came from.
    pub proposal: String,
    /// Stored as its outcome alone; see [`Candidate::restored`].
    #[serde(rename = "outcome")]
    pub state: CandidateState,
    /// Why it was refused.
    pub reason: Option<String>,
    /// The search score.
    pub score: Option<f64>,
    /// On all the search tasks or, in a race, on those that it has run.
    pub search: Option<Metrics>,
    /// Its figures on the search tasks that it ran before it was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<Metrics>,
    /// The constraints that its search figures break.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<Constraint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versus_parent: Option<ParentComparison>,
    /// Gate 2 found it better than every candidate before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub took_lead: bool,
    /// It began or followed a new line, as the search was on a plateau.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restart: bool,
    pub review: Option<Review>,
    /// The hash of `harness/`; `None` while it is with its proposer.
    pub hash: Option<String>,
    pub knobs: Vec<Knob>,
    /// Each time that it went back to its proposer.
    pub returns: Vec<ReturnedDraft>,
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
            state: CandidateState::Drafting,
            reason: None,
            score: None,
            search: None,
            partial: None,
            breaks: Vec::new(),
            versus_parent: None,
            took_lead: false,
            is_restart: false,
            review: None,
            hash: None,
            knobs: Vec::new(),
            returns: Vec::new(),
            redirects: 0,
        }
    }

    /// `origin` is its path in the domain file, or the run that it came from.
    pub fn seed(id: CandidateId, origin: &str, hash: String) -> Self {
        Self {
            proposal: format!("{SEED_PREFIX}{origin}"),
            hash: Some(hash),
            ..Self::new(id, 0, None)
        }
    }

    pub fn seed_origin(&self) -> &str {
        self.proposal.trim_start_matches(SEED_PREFIX)
    }

    /// The first line of its proposal that says something: a bare title such as "# Hypothesis" does not.
    pub fn headline(&self) -> String {
        const MAX_LEN: usize = 140;
        let lines = || self.proposal.lines().map(|line| line.trim_start_matches(['#', ' ']).trim());
        let first = lines().find(|line| line.contains(' ')).or(lines().next());
        crate::text::headline(first.unwrap_or_default(), MAX_LEN)
    }

    pub fn is_seed(&self) -> bool {
        self.iteration == 0
    }

    /// After reading. The file has no word for the steps before an outcome, but shows which are done.
    pub fn restored(self) -> Self {
        let state = match (self.state, &self.hash, &self.review) {
            (CandidateState::Drafting, Some(_), None) => CandidateState::AwaitingReview,
            (CandidateState::Drafting, Some(_), Some(review)) if review.clears() => {
                CandidateState::Cleared
            }
            (state, ..) => state,
        };
        Self { state, ..self }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.state.into()
    }

    pub fn is(&self, outcome: Outcome) -> bool {
        self.state == CandidateState::Settled(outcome)
    }

    pub fn is_settled(&self) -> bool {
        self.outcome().is_some()
    }

    /// Only such a block can be overridden: a table of answers cannot.
    pub fn is_blocked_by_review(&self) -> bool {
        self.is(Outcome::Blocked) && self.review.as_ref().is_some_and(|review| !review.clears())
    }

    /// Its folder, within `history/`.
    pub fn folder(&self) -> String {
        format!("iteration-{}/{}", self.iteration, self.candidate_id)
    }
}

/// On the search tasks that both had run by the end of gate 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ParentComparison {
    pub tasks: usize,
    pub wins: usize,
    pub losses: usize,
    /// Its mean less the parent's.
    pub score: f64,
    pub tokens: f64,
}

/// A draft that was sent back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReturnedDraft {
    pub hash: String,
    /// What it becomes if it comes back unchanged.
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub passed: bool,
    pub blockers: Vec<ReviewObjection>,
    /// Inputs that gate 1 runs unscored, as crash checks.
    pub tests: Vec<Value>,
    pub notes: String,
    /// The files that a reviewer who passed it named as read.
    pub files_read: Vec<String>,
    /// What the adjudicator said, where reviewers disagreed.
    pub ruling: Option<String>,
    /// Blockers whose quote is not in the file, or that were overruled.
    pub dismissed: Vec<ReviewObjection>,
    /// The operator sent it on despite the review.
    pub overridden: bool,
    /// The `tests` that it failed on.
    pub crashes: Vec<ProbeCrash>,
}

impl Review {
    fn clears(&self) -> bool {
        self.passed || self.overridden
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProbeCrash {
    pub input: Value,
    pub error: String,
    pub parent_too: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewObjection {
    pub file: String,
    pub line: usize,
    pub quote: String,
    pub reason: String,
}

impl fmt::Display for ReviewObjection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {} (`{}`)", self.file, self.line, self.reason, self.quote)
    }
}
