//! `metaharness.toml`, key for key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use super::agents::{AgentConfig, ProposerConfig, ReviewerConfig};
use super::app::AppConfig;
use super::environment::EnvironmentConfig;
use super::evaluator::{EvaluatorConfig, ScorerKind};
use super::sandbox::{SandboxConfig, TaskLimits};
use crate::dataset::TasksConfig;
use crate::error::{Error, ErrorContext, Result};
use crate::model::ModelConfig;
use crate::text;
use crate::types::{Constraint, ObjectiveDirection, Objectives, ProposerKind};

pub const DOMAIN_FILE: &str = "metaharness.toml";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DomainFile {
    /// A text file that tells the agents about the job.
    pub brief: Option<PathBuf>,
    /// The harnesses that a search starts from: folders that hold `harness.py`, or Python files.
    #[serde(default)]
    pub seeds: Vec<PathBuf>,
    /// Your own program, prompt or coding agent as the harness, in place of `seeds`.
    pub app: Option<AppConfig>,
    /// Files and folders for `ctx.resources`. The agents see them too. They may take half of
    /// `sandbox.temp`.
    #[serde(default)]
    pub resources: Vec<PathBuf>,
    /// A seed's files that no candidate may change, or shadow with a new file.
    #[serde(default)]
    pub frozen: Vec<String>,
    /// Bounds on means per task, such as `["tokens <= 500"]`. A candidate that breaks one cannot
    /// win while another keeps them.
    #[serde(default)]
    pub constraints: Vec<Constraint>,
    /// Lets seeds and resources hold held-out tasks with their answers, as a corpus may. Without
    /// it, resources that hold three or more are refused, and so is a seed that holds over a tenth;
    /// fewer make a caveat. Any text format, gzip, zip and xlsx are searched. Parquet and other
    /// archives cannot be, and are refused.
    #[serde(default)]
    pub allow_answers_in_files: bool,
    /// Where the examples are, and how they are split. Without it, the domain is a single problem.
    pub tasks: Option<TasksConfig>,
    /// How an answer is scored.
    #[serde(default)]
    pub evaluator: EvaluatorConfig,
    /// What the containers of coding tasks have in common.
    #[serde(default)]
    pub environment: EnvironmentConfig,
    /// The fixed model, which harnesses call.
    #[serde(default)]
    pub model: ModelConfig,
    /// More models that a harness may call, as `[models.KEY]`, each with the keys of `[model]`.
    #[serde(default)]
    pub models: BTreeMap<String, ModelConfig>,
    /// The agent that writes candidates.
    #[serde(default)]
    pub proposer: ProposerConfig,
    /// The agent that reads each candidate before it is scored.
    #[serde(default)]
    pub reviewer: ReviewerConfig,
    /// The agent that picks which candidate of an iteration is validated.
    #[serde(default)]
    pub adjudicator: AgentConfig,
    /// What the frontier weighs, each `"max"` or `"min"`: `score`, `tokens`, `dollars`, `seconds`,
    /// or a metric of the evaluator's. By default, `score` and `tokens`; with several priced
    /// models, `score` and `dollars`.
    #[serde(default)]
    pub objectives: Objectives,
    #[serde(skip)]
    pub has_default_objectives: bool,
    /// How the winner is chosen.
    #[serde(default)]
    pub select: SelectConfig,
    /// Where harnesses run, and what they may use there.
    #[serde(default)]
    pub sandbox: SandboxConfig,
    /// What stops a runaway harness.
    #[serde(default)]
    pub limits: TaskLimits,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SelectConfig {
    /// The winner is the cheapest candidate within this much of the best validation score. The test
    /// then says whether it is no worse than the seed by more than this.
    pub margin: f64,
}

impl DomainFile {
    pub fn read(path: &Path) -> Result<Self> {
        let source = text::read(path).or_input(format_args!("cannot read {}", path.display()))?;
        Self::parse(&source, path)
    }

    pub fn parse(source: &str, path: &Path) -> Result<Self> {
        let mut config: Self = toml::from_str(source).map_err(|cause| {
            let start = cause.span().map_or(0, |span| span.start);
            let line = source.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            let quoted = source.lines().nth(line - 1).unwrap_or_default();
            Error::Input(format!(
                "{}:{line}: {}; fix this line:\n    {quoted}",
                path.display(),
                cause.message()
            ))
        })?;
        config.has_default_objectives = config.objectives.is_empty();
        if config.has_default_objectives {
            config.objectives.insert("tokens".to_owned(), ObjectiveDirection::Min);
        }
        config.objectives.entry("score".to_owned()).or_insert(ObjectiveDirection::Max);
        match config.problem() {
            Some(problem) => Err(Error::Input(format!("{}: {problem}", path.display()))),
            None => Ok(config),
        }
    }

    /// `[app]`, where it is a coding agent that works in each task's container.
    pub fn coding_agent(&self) -> Option<&AppConfig> {
        self.app.as_ref().filter(|_| self.evaluator.scorer == Some(ScorerKind::HiddenTests))
    }

    /// What is wrong between keys, or with a value that its type allows.
    fn problem(&self) -> Option<&'static str> {
        let Self { evaluator, proposer, sandbox, .. } = self;
        let has_command = !proposer.command.is_empty();
        let rules = [
            (
                self.seeds.is_empty() && self.app.is_none(),
                "there is no seed; add seeds = [\"FOLDER\"] above the first [table], or an [app]",
            ),
            (
                !self.seeds.is_empty() && self.app.is_some(),
                "an [app] is its own seed; remove `seeds`",
            ),
            (
                self.app.is_some() && matches!(evaluator.scorer, Some(ScorerKind::Imported(_))),
                "this scorer needs `seeds`, and cannot score an [app]",
            ),
            (
                evaluator.scorer.is_some() != evaluator.command.is_empty(),
                "[evaluator] needs either a `scorer`, such as \"exact\", or a `command`",
            ),
            (
                (evaluator.scorer == Some(ScorerKind::Judge)) != evaluator.judge.is_some(),
                "scorer = \"judge\" and an [evaluator.judge] table go together",
            ),
            (
                ![evaluator.tolerance, evaluator.relative_tolerance]
                    .iter()
                    .all(|tolerance| (0.0..f64::INFINITY).contains(tolerance)),
                "a tolerance must be zero or more",
            ),
            (
                self.tasks.is_none()
                    && matches!(evaluator.scorer, Some(ScorerKind::Rule(_) | ScorerKind::Tests)),
                "a `scorer` needs expected answers; add a [tasks] table with a `file`",
            ),
            (
                self.tasks.is_none() && evaluator.scorer == Some(ScorerKind::HiddenTests),
                "hidden tests need tasks; add a [tasks] table with a `folder`",
            ),
            (
                self.tasks.as_ref().is_some_and(|tasks| {
                    tasks.replies.is_some() && (tasks.format.is_none() || tasks.file.is_none())
                }),
                "tasks.replies goes with one `file` and format = \"openai\"",
            ),
            (
                self.models.values().any(|model| model.name.is_none()),
                "each of [models] needs a `name`, such as \"openai:NAME\"",
            ),
            (
                self.limits.dollars_per_task.is_some_and(|cap| cap.is_nan() || cap <= 0.0),
                "limits.dollars_per_task must be more than zero",
            ),
            (
                evaluator.failure_score.is_some_and(|score| !score.is_finite()),
                "evaluator.failure_score must be a finite number",
            ),
            (
                self.objectives.get("score") == Some(&ObjectiveDirection::Min),
                "a higher score is always better; have the evaluator negate it, and set score = \"max\"",
            ),
            (
                !(0.0..f64::INFINITY).contains(&self.select.margin),
                "select.margin must be zero or more",
            ),
            (
                proposer.kind == Some(ProposerKind::Command) && !has_command,
                "a proposer of kind \"command\" needs command = [\"PROGRAM\", ...]",
            ),
            (
                proposer.kind == Some(ProposerKind::Calibration),
                "proposer.kind cannot be \"calibration\"; run `metaharness calibrate`",
            ),
            (
                !(0.01..f64::INFINITY).contains(&proposer.budget),
                "proposer.budget must be 0.01 or more",
            ),
            (
                proposer.price.as_ref().is_some_and(|price| !price.is_valid()),
                "proposer.price must be zero or more",
            ),
            (sandbox.task_timeout.is_zero(), "sandbox.task_timeout must be more than zero"),
            (!(0.01..f64::INFINITY).contains(&sandbox.cpus), "sandbox.cpus must be 0.01 or more"),
            (sandbox.processes < 2, "sandbox.processes must be 2 or more"),
            (sandbox.memory < ByteSize::mib(32), "sandbox.memory must be \"32 MiB\" or more"),
            (sandbox.temp < ByteSize::mib(1), "sandbox.temp must be \"1 MiB\" or more"),
        ];
        let problem = rules.into_iter().find_map(|(broken, problem)| broken.then_some(problem));
        problem
            .or_else(|| self.app.as_ref()?.problem(self.coding_agent().is_some()))
            .or_else(|| evaluator.judge.as_ref()?.problem())
    }
}
