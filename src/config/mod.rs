//! What the user asked for.
//!
//! A [`DomainFile`] is `metaharness.toml` as it was written. [`Settings`] is what comes of it with
//! the flags and the variables: each model with its address and price, the sandbox and the budget.
//! They are resolved once, at the start of a command.

mod agents;
mod app;
mod budget;
mod coding_agent;
mod environment;
mod evaluator;
mod file;
mod globs;
mod menu;
mod roles;
mod rubric;
mod sandbox;
mod settings;

pub use self::agents::{AgentConfig, ReviewerConfig};
pub use self::app::{AppConfig, RequirementsFile};
pub use self::budget::{DEFAULT_BUDGET, dollar_cap};
pub use self::coding_agent::CodingAgent;
pub use self::environment::{EnvironmentConfig, NetworkAccess};
pub use self::evaluator::{DecimalMark, EvaluatorConfig, ImportedTool, RuleKind, ScorerKind};
pub use self::file::{DOMAIN_FILE, DomainFile};
pub use self::globs::PathGlobs;
pub use self::menu::DEFAULT_MODEL_KEY;
pub use self::roles::ModelRoles;
pub use self::rubric::{Criterion, Rubric};
pub use self::sandbox::{SandboxConfig, TaskLimits};
pub use self::settings::Settings;
