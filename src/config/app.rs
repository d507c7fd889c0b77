//! `[app]`, key for key.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::coding_agent::CodingAgent;
use super::globs::PathGlobs;

/// A name that only a glob for everything matches.
const ANY_FILE: &str = "\u{1}";

/// The program in the domain file's folder, as the harness.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AppConfig {
    /// A Python callable, as `package.module:name` or `path/to/file.py:name`.
    pub entry: Option<String>,
    /// A program that reads the input on stdin, and writes the answer on stdout.
    pub command: Vec<String>,
    /// A text with `{placeholders}`, which is sent to the model.
    pub prompt: Option<String>,
    /// A coding agent, which works in each task's container. For any other, give its `command`.
    pub agent: Option<CodingAgent>,
    /// Where the app's files are, if not beside this file.
    pub folder: Option<PathBuf>,
    /// The field of the app's result that is the answer, such as `choices.0.label`.
    pub output: Option<String>,
    /// The files that a candidate may change, add or remove.
    #[schemars(with = "Vec<String>")]
    pub editable: PathGlobs,
    /// Files that git ignores, but the app needs.
    #[schemars(with = "Vec<String>")]
    pub include: PathGlobs,
    /// Files that git sees, but the app does not need.
    #[schemars(with = "Vec<String>")]
    pub exclude: PathGlobs,
    /// Variables for the app. Candidates can read them.
    pub env: BTreeMap<String, String>,
    /// The file that lists its Python packages, or `false` if the image has them.
    pub requirements: Option<RequirementsFile>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a file's path, or false")]
pub enum RequirementsFile {
    Named(String),
    /// Whether to look for one.
    Switch(bool),
}

impl AppConfig {
    pub fn is_editable(&self, path: &str) -> bool {
        self.prompt.as_ref().map_or_else(|| self.editable.matches(path), |prompt| prompt == path)
    }

    /// The globs of `editable`, or the prompt's file.
    pub fn editable_names(&self) -> &[String] {
        self.prompt.as_ref().map_or(self.editable.written(), std::slice::from_ref)
    }

    /// The entry's module and name.
    pub fn entry_parts(&self) -> Option<(&str, &str)> {
        let parts = self.entry.as_ref()?.rsplit_once(':');
        parts.filter(|(module, name)| !module.is_empty() && !name.is_empty())
    }

    /// It `is_agent` where the tasks have containers to work in.
    pub(super) fn problem(&self, is_agent: bool) -> Option<&'static str> {
        let ways = [
            self.entry.is_some(),
            !self.command.is_empty(),
            self.prompt.is_some(),
            self.agent.is_some(),
        ];
        let is_plain = |path: &String| {
            Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let rules = [
            (
                ways.iter().filter(|is_given| **is_given).count() != 1,
                "[app] needs exactly one of `entry`, `command`, `prompt` and `agent`",
            ),
            (
                is_agent
                    && (self.entry.is_some() || self.prompt.is_some() || self.output.is_some()),
                "with hidden tests, [app] takes an `agent` or a `command`, and no `output`",
            ),
            (
                !is_agent && self.agent.is_some(),
                "app.agent needs tasks with a container; set scorer = \"hidden_tests\"",
            ),
            (
                is_agent && self.editable.matches(ANY_FILE),
                "a coding agent's `editable` files are taken away before the tests, so they cannot be \
                 all; name its instructions, such as [\"AGENTS.md\"]",
            ),
            (
                self.entry.is_some() && self.entry_parts().is_none(),
                "write app.entry as MODULE:FUNCTION, such as \"triage.core:classify\"",
            ),
            (
                !self.prompt.iter().all(is_plain),
                "app.prompt must be a path within the app's folder, such as \"prompts/triage.md\"",
            ),
            (
                self.prompt.is_some() && !self.editable.written().is_empty(),
                "with app.prompt, only that file changes; remove `editable`",
            ),
        ];
        rules.into_iter().find_map(|(broken, problem)| broken.then_some(problem))
    }
}
