//! The kinds of proposer, and all that code outside `search/propose/` needs to know of each.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum ProposerKind {
    Agent,
    Rewrite,
    Tuner,
    Command,
    Claude,
    Codex,
    Manual,
    /// The known changes of `calibrate`.
    #[value(skip)]
    #[schemars(skip)]
    Calibration,
}

pub struct ProposerProperties {
    /// For messages.
    pub description: &'static str,
    /// It is a model that we call ourselves.
    pub is_our_agent: bool,
    /// It reads instructions and writes code. One that does not cannot be steered, or fix a draft.
    pub writes_code: bool,
    /// Its proposals are settings of the knobs, which `strategy/tuner.rs` plans.
    pub tunes_knobs: bool,
    /// It works outside this tool, where we cannot see its use of the web.
    pub is_outside: bool,
    /// It bills the user through an account of its own.
    pub is_paid: bool,
    /// `--no-web` decides whether it has the web.
    pub has_web_switch: bool,
}

impl ProposerKind {
    pub fn properties(self) -> ProposerProperties {
        let outside = |description| ProposerProperties {
            description,
            is_our_agent: false,
            writes_code: true,
            tunes_knobs: false,
            is_outside: true,
            is_paid: false,
            has_web_switch: false,
        };
        let scripted = |description| ProposerProperties {
            writes_code: false,
            is_outside: false,
            ..outside(description)
        };
        match self {
            Self::Agent => ProposerProperties {
                is_our_agent: true,
                is_outside: false,
                has_web_switch: true,
                ..outside("an agent")
            },
            Self::Rewrite => ProposerProperties {
                is_our_agent: true,
                is_outside: false,
                ..outside("one request")
            },
            Self::Tuner => ProposerProperties {
                tunes_knobs: true,
                ..scripted("the tuner, which only varies the seeds' knobs")
            },
            Self::Command => outside("your command"),
            Self::Claude => {
                ProposerProperties { is_paid: true, has_web_switch: true, ..outside("Claude Code") }
            }
            Self::Codex => ProposerProperties { is_paid: true, ..outside("Codex") },
            Self::Manual => outside("you"),
            Self::Calibration => scripted("known changes to the first seed"),
        }
    }
}

impl fmt::Display for ProposerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
