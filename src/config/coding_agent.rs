//! The coding agents that `app.agent` can name. `docker/agent.py` starts each.

use std::fmt;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CodingAgent {
    MiniSweAgent,
    ClaudeCode,
    Codex,
}

pub struct CodingAgentFacts {
    /// Its makers' own package on PyPI.
    pub package: &'static str,
    /// Its instructions and skills.
    pub editable: &'static [&'static str],
    /// What else it reads. Settings can name commands that would run on the user's own machine once
    /// they are applied, so they are editable only if the user says so.
    pub settings: &'static [&'static str],
}

impl CodingAgent {
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "mini" => "mini-swe-agent",
            "claude" => "claude-code",
            other => other,
        };
        Self::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)).ok()
    }

    pub fn facts(self) -> CodingAgentFacts {
        match self {
            Self::MiniSweAgent => CodingAgentFacts {
                package: "mini-swe-agent",
                editable: &["mini.yaml"],
                settings: &[],
            },
            Self::ClaudeCode => CodingAgentFacts {
                package: "claude-agent-sdk",
                editable: &["CLAUDE.md", ".claude/CLAUDE.md", ".claude/skills"],
                settings: &[
                    "AGENTS.md",
                    ".claude/settings.json",
                    ".claude/agents",
                    ".claude/rules",
                ],
            },
            Self::Codex => CodingAgentFacts {
                package: "openai-codex-cli-bin",
                editable: &["AGENTS.md", ".agents/skills"],
                settings: &[".codex/config.toml"],
            },
        }
    }
}

impl fmt::Display for CodingAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
