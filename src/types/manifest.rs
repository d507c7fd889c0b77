//! `run.json`: what a run was asked to do, and on what.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::caveat::Caveat;
use super::constraint::Constraint;
use super::model::FixedModel;
use super::objective::Objectives;
use super::options::RunOptions;
use super::proposer::ProposerKind;
use super::sandbox::SandboxInfo;
use super::service::ServiceAddress;
use super::split::Split;

/// The version of everything in a run's folder.
pub const FORMAT_VERSION: u32 = 2;

/// Raised when a release would split the same files otherwise. A run keeps the splits it began with.
pub const SPLIT_REVISION: u32 = 1;

/// Raised when a release would score some answer otherwise. A run then goes on only if its own
/// scores are not among those.
pub const SCORING_REVISION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    #[serde(default)]
    pub split_revision: u32,
    #[serde(default)]
    pub scoring_revision: u32,
    /// Random. It labels the run's containers, as names repeat across folders.
    pub id: String,
    pub created: Timestamp,
    pub domain: DomainSource,
    #[serde(rename = "settings")]
    pub options: RunOptions,
    /// Everything that a score depends on, by the name that a refusal uses. A
    /// run goes on only while all of it is unchanged.
    pub hashes: BTreeMap<String, String>,
    /// The hash of each seed. Seeds are copied in, so a later edit is not used.
    pub seeds: Vec<String>,
    /// The hash of the app, in a run of one. It is copied in too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    /// `app.folder`: where the app's files are, from the domain file's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app_folder: Option<PathBuf>,
    /// The number of tasks in each split.
    pub tasks: BTreeMap<Split, usize>,
    pub objectives: Objectives,
    #[serde(default)]
    pub constraints: Vec<Constraint>,
    /// The most tokens that `ctx` gets in one reply.
    #[serde(default)]
    pub longest_reply: Option<u32>,
    /// `limits.reply_tokens`.
    #[serde(default)]
    pub reply_tokens: Option<u32>,
    /// The columns of an input that name files, or one empty name if all of it does.
    #[serde(default)]
    pub file_fields: Vec<String>,
    /// The opening of the brief.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// How an answer is scored, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metric: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_hosts: Vec<ServiceAddress>,
    /// `select.margin`.
    pub margin: f64,
    /// `None` where harnesses call no model.
    pub model: Option<FixedModel>,
    /// What the domain file calls it, which a flag may have replaced.
    #[serde(default)]
    pub written_model: Option<String>,
    /// The other models that they may call, by their keys under `[models]`.
    #[serde(default)]
    pub menu: BTreeMap<String, FixedModel>,
    /// At the last start.
    pub agents: AgentModels,
    pub sandbox: SandboxInfo,
    /// The cap in force, in dollars.
    pub budget: Option<f64>,
    /// Those that come of how the run is set up.
    pub caveats: Vec<Caveat>,
}

/// The kind of proposer, and the name of each agent's model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentModels {
    pub kind: ProposerKind,
    pub proposer: Option<String>,
    pub reviewer: Option<String>,
    pub adjudicator: Option<String>,
}

impl Manifest {
    /// These settings, for the run that `earlier` began.
    pub fn continuing(self, earlier: Self) -> Self {
        let Self { created, seeds, app, caveats, split_revision, .. } = earlier;
        Self { created, seeds, app, caveats, split_revision, ..self }
    }

    /// A caveat stays for the life of the run, since its scores do.
    pub fn add_caveats(&mut self, caveats: impl IntoIterator<Item = Caveat>) {
        for caveat in caveats {
            if !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
    }

    pub fn model_name(&self) -> Option<&str> {
        self.model.as_ref().map(|model| model.name.as_str())
    }

    pub fn size(&self, split: Split) -> usize {
        self.tasks.get(&split).copied().unwrap_or(0)
    }

    /// Whether an objective or a constraint is about this figure.
    pub fn weighs(&self, figure: &str) -> bool {
        self.objectives.contains_key(figure)
            || self.constraints.iter().any(|constraint| constraint.figure == figure)
    }

    /// What "cheaper" means.
    pub fn cost_name(&self) -> &'static str {
        if self.objectives.contains_key("dollars") { "dollars" } else { "tokens" }
    }

    pub fn test_hash(&self) -> &str {
        self.hashes.get("test tasks").map_or("", String::as_str)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DomainSource {
    Bundled(String),
    File(PathBuf),
}
