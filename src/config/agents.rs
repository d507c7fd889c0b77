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
