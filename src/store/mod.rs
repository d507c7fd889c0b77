//! Run folders and the types stored in them.
//!
//! Files are the truth: each is appended to or replaced whole, so a process
//! killed at any moment leaves a run that can go on. The types here are the
//! stored format. A field may be added, with a default; none may change meaning.

mod candidate;
mod code;
mod constraint;
mod event;
pub mod files;
mod journal;
pub mod looks;
mod manifest;
mod measures;
mod order;
mod patch;
mod presence;
mod recover;
mod results;
mod run;
mod summary;

pub use candidate::{
    Adjudication, Blocker, Candidate, CandidateId, Crash, Decider, Iteration, Outcome, Return,
    Review, Slot,
};
pub use code::Code;
pub use constraint::Constraint;
pub use event::{Event, Events, Logged, Milestone, Stage};
pub use journal::Journal;
pub use manifest::{
    Budget, Direction, DomainSource, FORMAT_VERSION, Manifest, ModelChoice, Objectives, Options,
    Price, ProposerKind, SCORING_REVISION, SPLIT_REVISION, Sight,
};
pub use measures::{FALSE_DONE, JUDGE_DOLLARS, MACRO_F1, Measure, ROUNDS};
pub use order::{Act, Order};
pub use presence::Presence;
pub use results::{
    Failure, FailureKind, Figures, Incident, Knob, Results, ResultsFolder, Setup, TaskResult, Usage,
};
pub use run::{Run, RunLock, Split};
pub use summary::{Difference, Gain, Spent, Standing, Stopped, Summary, Tally};
