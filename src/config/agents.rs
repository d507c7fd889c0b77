//! `[proposer]`, `[reviewer]` and `[adjudicator]`, key for key.

use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::ModelConfig;
use crate::types::{Price, ProposerKind};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProposerConfig {
    /// Who writes the candidates. By default, `command` if one is given, else `agent` if there is a
    /// model, else `tuner`.
    pub kind: Option<ProposerKind>,
    /// A table with the keys of `[model]`. `--model` sets its name.
    pub model: ModelConfig,
    /// The most replies for each request to the agent. By default, 40.
    pub max_turns: Option<NonZeroUsize>,
    /// A program of your own that writes a candidate.
    pub command: Vec<String>,
    /// More files and folders that the command may read.
    pub allow: Vec<PathBuf>,
    /// How long an outside program may take over a candidate.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// How often a broken candidate goes back to its proposer for a fix.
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
    /// The price of the model behind `codex`, which reports only tokens.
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
    /// A table with the keys of `[model]`. By default, the proposer's.
    pub model: ModelConfig,
    /// The most replies for each review. By default, 15.
    pub max_turns: Option<NonZeroUsize>,
    /// How many reviewers read each candidate. By default, 1.
    pub count: Option<NonZeroU8>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    /// A table with the keys of `[model]`. By default, the proposer's.
    pub model: ModelConfig,
    /// The most replies for each pick. By default, 10.
    pub max_turns: Option<NonZeroUsize>,
}
