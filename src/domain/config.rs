//! `metaharness.toml`, key for key.

use std::num::{NonZeroU8, NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use super::columns::{Columns, GroupColumn};
use super::environment::EnvironmentConfig;
use super::evaluator::Scorer;
use super::rubric::Rubric;
use crate::env::Env;
use crate::error::{Context, Error, Result};
use crate::model::ModelConfig;
use crate::scoring::{DecimalMark, RuleOptions};
use crate::store::{Constraint, Direction, Objectives, Price, ProposerKind, Split};
use crate::{sandbox, text};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub brief: Option<PathBuf>,
    #[serde(default)]
    pub seeds: Vec<PathBuf>,
    #[serde(default)]
    pub resources: Vec<PathBuf>,
    #[serde(default)]
    pub frozen: Vec<String>,
    /// Bounds that the winner must keep, such as `tokens <= 500`.
    #[serde(default)]
    pub constraints: Vec<Constraint>,
    /// Lets seeds and resources hold held-out tasks beside their answers, as a corpus may.
    #[serde(default)]
    pub allow_answers_in_files: bool,
    /// `None` for a single problem.
    pub tasks: Option<TasksConfig>,
    #[serde(default)]
    pub evaluator: EvaluatorConfig,
    /// For tasks that are folders.
    #[serde(default)]
    pub environment: EnvironmentConfig,
    #[serde(default)]
    pub model: ModelConfig,
    #[serde(default)]
    pub proposer: ProposerConfig,
    #[serde(default)]
    pub reviewer: ReviewerConfig,
    #[serde(default)]
    pub adjudicator: AgentConfig,
    #[serde(default)]
    pub objectives: Objectives,
    #[serde(default)]
    pub select: Select,
    #[serde(default)]
    pub sandbox: SandboxConfig,
    #[serde(default)]
    pub limits: Limits,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TasksConfig {
    pub file: Option<PathBuf>,
    /// Of tasks in Harbor's format, in place of `file`.
    pub folder: Option<PathBuf>,
    pub train: Option<PathBuf>,
    pub search: Option<PathBuf>,
    pub validation: Option<PathBuf>,
    pub test: Option<PathBuf>,
    /// Of a workbook.
    pub sheet: Option<String>,
    /// Of files that are not UTF-8, such as `windows-1252`.
    pub encoding: Option<String>,
    pub input: Option<Columns>,
    pub expected: Option<Columns>,
    pub id: Option<String>,
    pub group: Option<GroupColumn>,
    pub salt: String,
    pub max: Sizes,
    /// For a run of revision 0, whose splits must not move: a column called `Group` groups, no
    /// label is brought into train, and `max` leaves a split's own file whole.
    #[serde(skip)]
    pub splits_as_revision_0: bool,
}

impl TasksConfig {
    /// The files or folders that the splits have to themselves.
    pub fn split_paths(&self) -> impl Iterator<Item = (Split, &PathBuf)> {
        let paths = [&self.train, &self.search, &self.validation, &self.test];
        Split::ALL.into_iter().zip(paths).filter_map(|(split, path)| Some((split, path.as_ref()?)))
    }
}

/// The most tasks in each split. One that shares a file takes 2000, 100, 100 and 300 by default.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sizes {
    pub train: Option<usize>,
    pub search: Option<usize>,
    pub validation: Option<usize>,
    pub test: Option<usize>,
}

impl Sizes {
    pub fn given(self, split: Split) -> Option<usize> {
        match split {
            Split::Train => self.train,
            Split::Search => self.search,
            Split::Validation => self.validation,
            Split::Test => self.test,
        }
    }

    pub fn or_default(self, split: Split) -> usize {
        self.given(split).unwrap_or(match split {
            Split::Train => 2000,
            Split::Search | Split::Validation => 100,
            Split::Test => 300,
        })
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluatorConfig {
    /// exact, contains, f1, label, set, number, regex, json, tests, hidden_tests, judge, openevolve,
    /// shinka or reported.
    #[schemars(with = "Option<String>")]
    pub scorer: Option<Scorer>,
    pub command: Vec<String>,
    pub failure_score: Option<f64>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Duration>,
    /// How often each task is run.
    pub repeats: Option<NonZeroU8>,
    /// A regular expression that picks the part of an answer to score.
    pub pattern: Option<String>,
    pub tolerance: f64,
    pub relative_tolerance: f64,
    /// Those that the `json` scorer compares; by default, all that are expected.
    pub fields: Vec<String>,
    /// Whether letter case counts, for `exact`, `contains` and `json`.
    pub case_sensitive: bool,
    /// How `number` reads `1,234` and `1.234`.
    pub decimal_mark: Option<DecimalMark>,
    /// Which of an imported evaluator's metrics is the score.
    pub metric: Option<String>,
    pub judge: Option<Rubric>,
}

impl EvaluatorConfig {
    pub(super) fn rule_options(&self, tasks: Option<&TasksConfig>) -> RuleOptions {
        RuleOptions {
            pattern: self.pattern.clone(),
            tolerance: self.tolerance,
            relative_tolerance: self.relative_tolerance,
            fields: self.fields.clone(),
            case_sensitive: self.case_sensitive,
            decimal_mark: self.decimal_mark,
            is_from_cells: tasks.is_some_and(|it| matches!(it.expected, Some(Columns::Several(_)))),
        }
    }

    pub fn repeats(&self) -> usize {
        self.repeats.map_or(1, |times| times.get().into())
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProposerConfig {
    pub kind: Option<ProposerKind>,
    pub model: ModelConfig,
    pub max_turns: Option<NonZeroUsize>,
    pub command: Vec<String>,
    /// More files and folders that the command may read.
    pub allow: Vec<PathBuf>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// How often a broken candidate goes back.
    pub repairs: usize,
    /// Task runs that each proposer may spend on its drafts.
    pub tries: usize,
    /// A file whose text is added to the proposer's task.
    pub instructions: Option<PathBuf>,
    /// A template that replaces the proposer's task.
    pub template: Option<PathBuf>,
    /// Added to the command line of `claude` or `codex`.
    pub args: Vec<String>,
    /// The most dollars for one turn of `claude` or `codex`.
    pub budget: f64,
    /// Of the model behind `codex`, which reports only tokens.
    pub price: Option<Price>,
}

impl Default for ProposerConfig {
    fn default() -> Self {
        Self {
            kind: None,
            model: ModelConfig::default(),
            max_turns: None,
            command: Vec::new(),
            allow: Vec::new(),
            timeout: Duration::from_secs(1800),
            repairs: 2,
            tries: 20,
            instructions: None,
            template: None,
            args: Vec::new(),
            budget: 2.0,
            price: None,
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewerConfig {
    pub model: ModelConfig,
    pub max_turns: Option<NonZeroUsize>,
    /// How many review each candidate.
    pub count: Option<NonZeroU8>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    pub model: ModelConfig,
    pub max_turns: Option<NonZeroUsize>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Select {
    pub margin: f64,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    pub kind: sandbox::Kind,
    pub image: Option<String>,
    /// Of Kubernetes.
    pub namespace: String,
    /// Run even on a cluster that does not enforce the NetworkPolicy.
    pub allow_network: bool,
    /// How many sandboxes one evaluation spreads over: by default 4 Pods, or else 1.
    pub spread: Option<NonZeroUsize>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub task_timeout: Duration,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub learn_timeout: Option<Duration>,
    #[schemars(with = "String")]
    pub memory: ByteSize,
    pub cpus: f64,
    pub processes: u32,
    #[schemars(with = "String")]
    pub temp: ByteSize,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            kind: sandbox::Kind::Auto,
            image: None,
            namespace: "metaharness".to_owned(),
            allow_network: false,
            spread: None,
            task_timeout: Duration::from_secs(60),
            learn_timeout: None,
            memory: ByteSize::gib(1),
            cpus: 2.0,
            processes: 256,
            temp: ByteSize::mib(512),
        }
    }
}

impl SandboxConfig {
    pub fn settings(&self, no_docker: bool, env: &Env) -> sandbox::Settings {
        let replaced = no_docker && self.kind != sandbox::Kind::None;
        sandbox::Settings {
            kind: if replaced { sandbox::Kind::Native } else { self.kind },
            image: self.image.clone().or_else(|| env.get("METAHARNESS_IMAGE")),
            namespace: self.namespace.clone(),
            limits: sandbox::Limits {
                memory: self.memory.as_u64(),
                cpus: self.cpus,
                processes: self.processes,
                temp: self.temp.as_u64(),
            },
        }
    }

    /// For loading a harness and its `learn`.
    pub fn learn_timeout(&self) -> Duration {
        self.learn_timeout.unwrap_or(self.task_timeout.saturating_mul(5))
    }
}

/// What stops a runaway harness.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub calls_per_task: u64,
    pub tokens_per_task: u64,
    pub dollars_per_task: Option<f64>,
    pub calls_in_learn: u64,
    pub tokens_in_learn: u64,
    /// A larger `max_tokens` is lowered to this.
    pub reply_tokens: Option<NonZeroU32>,
    #[schemars(with = "String")]
    pub harness_size: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            calls_per_task: 50,
            tokens_per_task: 200_000,
            dollars_per_task: None,
            calls_in_learn: 1000,
            tokens_in_learn: 2_000_000,
            reply_tokens: None,
            harness_size: ByteSize::kb(200),
        }
    }
}

impl Limits {
    /// The most tokens that a harness may ask for in one reply.
    pub fn longest_reply(&self) -> u32 {
        let per_task = u32::try_from(self.tokens_per_task).unwrap_or(u32::MAX);
        self.reply_tokens.map_or(per_task, NonZeroU32::get)
    }
}

impl Config {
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
                "{}:{line}: {}; mend this line:\n    {quoted}",
                path.display(),
                cause.message()
            ))
        })?;
        if config.objectives.is_empty() {
            config.objectives.insert("tokens".to_owned(), Direction::Min);
        }
        config.objectives.entry("score".to_owned()).or_insert(Direction::Max);
        match config.problem() {
            Some(problem) => Err(Error::Input(format!("{}: {problem}", path.display()))),
            None => Ok(config),
        }
    }

    /// What is wrong between keys, or with a value that its type allows.
    fn problem(&self) -> Option<&'static str> {
        let Self { evaluator, proposer, sandbox, .. } = self;
        let has_command = !proposer.command.is_empty();
        let rules = [
            (
                self.seeds.is_empty(),
                "there is no seed; add seeds = [\"FOLDER\"] above the first [table]",
            ),
            (
                evaluator.scorer.is_some() != evaluator.command.is_empty(),
                "[evaluator] needs either a `scorer`, such as \"exact\", or a `command`",
            ),
            (
                (evaluator.scorer == Some(Scorer::Judge)) != evaluator.judge.is_some(),
                "scorer = \"judge\" and an [evaluator.judge] table go together",
            ),
            (
                ![evaluator.tolerance, evaluator.relative_tolerance]
                    .iter()
                    .all(|it| (0.0..f64::INFINITY).contains(it)),
                "a tolerance must be zero or more",
            ),
            (
                self.tasks.is_none()
                    && matches!(evaluator.scorer, Some(Scorer::Compare(_) | Scorer::Tests)),
                "a `scorer` needs expected answers; add a [tasks] table with a `file`",
            ),
            (
                self.tasks.is_none() && evaluator.scorer == Some(Scorer::HiddenTests),
                "hidden tests need tasks; add a [tasks] table with a `folder`",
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
                self.objectives.get("score") == Some(&Direction::Min),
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
                proposer.price.is_some_and(|it| !it.is_valid()),
                "proposer.price must be zero or more",
            ),
            (sandbox.task_timeout.is_zero(), "sandbox.task_timeout must be more than zero"),
            (!(0.01..f64::INFINITY).contains(&sandbox.cpus), "sandbox.cpus must be 0.01 or more"),
            (sandbox.processes < 2, "sandbox.processes must be 2 or more"),
            (sandbox.memory < ByteSize::mib(32), "sandbox.memory must be \"32 MiB\" or more"),
            (sandbox.temp < ByteSize::mib(1), "sandbox.temp must be \"1 MiB\" or more"),
        ];
        let problem = rules.into_iter().find_map(|(broken, problem)| broken.then_some(problem));
        problem.or_else(|| evaluator.judge.as_ref()?.problem())
    }
}
