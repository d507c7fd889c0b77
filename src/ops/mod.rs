//! One function for each command.
//!
//! An operation takes an [`AppContext`](crate::runtime::AppContext), which holds the project's root,
//! and its own settings. It returns a value, and tells of its progress only through events. It never
//! prints, and never reads the current folder or the environment, so any front end can call it.
//! Programs of the user's own that it starts, such as `git` or an evaluator, inherit the process's.

mod answer;
mod app_check;
mod apply;
mod calibrate;
mod change;
mod check;
mod ci;
mod compare;
mod control;
mod doctor;
mod eval;
mod export;
mod init;
mod inspect;
mod job;
mod lend;
mod models;
mod names;
mod optimize;
mod oracle;
mod report;
mod session;
mod steer;
mod test;
mod try_draft;

pub use self::answer::{AnsweringHarness, HarnessAnswers, HarnessInputs, answer_with};
pub use self::apply::AppliedChange;
pub use self::calibrate::calibrate;
pub use self::change::ChosenCandidate;
pub use self::check::{CheckReport, SearchEstimate, preflight};
pub use self::ci::BuildCondition;
pub use self::compare::{
    ComparedHarness, Comparison, PairedResult, RequestCost, ScoreSummary, compare,
};
pub use self::doctor::{DoctorCheck, DoctorReport, doctor};
pub use self::eval::{EvalReport, evaluate};
pub use self::export::ExportedFolder;
pub use self::init::{
    AgentFlags, AnswerKind, AppChoices, AppFlags, ClientDomain, ColumnFlags, ColumnQuestion,
    ExampleChoices, ExampleFiles, GitOptions, ProblemChoices, RepositoryChoices, TestFlags,
    WrittenDomain, init_from_examples, init_from_git, init_from_problem, tool_of,
};
pub use self::inspect::{
    CandidateComparison, CandidateView, Frontier, FrontierMember, RunListing, TaskTrace, diff,
    failures, frontier, list_runs, query_history, show_candidate, show_task, status, summary,
};
pub use self::job::{FinishedJob, JobRequest, do_job};
pub use self::lend::LentModels;
pub use self::models::{NamedModel, list_models};
pub use self::names::CandidateName;
pub use self::optimize::{RunTarget, SearchRequest, optimize};
pub use self::oracle::OracleCheck;
pub use self::report::{WrittenReport, write_report};
pub use self::session::EvalOptions;
pub use self::steer::{GivenOrder, steer};
pub use self::test::test;
pub use self::try_draft::try_draft;
