//! `init`: makes a domain from what a user already has. That is a file of `examples` or a `log`,
//! with their own `app` or without; a `problem` that was written for another tool, or a `git` repository. Nothing is ever overwritten.

mod app;
mod choose;
mod client;
mod draft;
mod examples;
mod git;
mod log;
mod problem;
mod profile;
mod sources;

pub use self::app::{AppChoices, AppFlags};
pub use self::choose::{AnswerKind, ColumnFlags, ColumnQuestion};
pub use self::client::ClientDomain;
pub use self::draft::WrittenDomain;
pub use self::examples::{ExampleChoices, init_from_examples};
pub use self::git::{AgentFlags, GitOptions, RepositoryChoices, TestFlags, init_from_git};
pub use self::problem::{ProblemChoices, init_from_problem, tool_of};
pub use self::sources::ExampleFiles;
