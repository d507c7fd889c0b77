//! The vocabulary that all other modules share. Nothing here reads or writes.
//!
//! A *harness* is the code around the fixed model. A *run* is one search, and a [`Candidate`] is one
//! harness within it; those that the user gave are *seeds*. A *task* is an input with its expected
//! answer, and belongs to a [`Split`]. A [`TaskResult`] is one harness's result on one task, and
//! [`Metrics`] are the means of many.
//!
//! Most of these types are stored in runs. A field may be added, with a default; any other change
//! needs a new [`FORMAT_VERSION`] and a step in `store/migrate.rs`.

mod attachment;
mod candidate;
mod caveat;
mod constraint;
mod event;
mod grade;
mod iteration;
mod manifest;
mod measures;
mod model;
mod objective;
mod operator;
mod options;
mod price;
mod proposer;
mod results;
mod sandbox;
mod service;
mod split;
mod summary;

pub use self::attachment::Attachment;
pub use self::candidate::{
    Candidate, CandidateId, CandidateState, Outcome, ParentComparison, ProbeCrash, ReturnedDraft,
    Review, ReviewObjection,
};
pub use self::caveat::{Caveat, HeldOutExposure, sentences};
pub use self::constraint::Constraint;
pub use self::event::{Event, LoggedEvent, SpendingMilestone, Stage};
pub use self::grade::{Grade, Graded};
pub use self::iteration::{
    Adjudication, Finalists, IterationPlan, PickedBy, ProposalSpec, RacePlan,
};
pub use self::manifest::{
    AgentModels, DomainSource, FORMAT_VERSION, Manifest, SCORING_REVISION, SPLIT_REVISION,
};
pub use self::measures::{FALSE_DONE, JUDGE_DOLLARS, MACRO_F1, Measurement, ROUNDS};
pub use self::model::{FixedModel, ProviderApi};
pub use self::objective::{ObjectiveDirection, Objectives};
pub use self::operator::{OperatorAction, OperatorOrder};
pub use self::options::{Budget, HistoryAccess, ModelChoice, RunOptions};
pub use self::price::{Price, PriceTier};
pub use self::proposer::{ProposerKind, ProposerProperties};
pub use self::results::{
    COST_NAMES, Failure, FailureKind, HarnessSetup, Incident, Knob, Metrics, TaskResult,
    TaskResults, Usage,
};
pub use self::sandbox::{SandboxInfo, SandboxKind};
pub use self::service::ServiceAddress;
pub use self::split::Split;
pub use self::summary::{
    ControlPlan, Difference, Gain, MarginClaim, SUMMARY_VERSION, Spending, SpendingTotals,
    Standing, StopReason, Summary, VotingControl,
};
