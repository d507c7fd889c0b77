//! An evaluator that was written for OpenEvolve or ShinkaEvolve.
//!
//! Those tools have it import the candidate, which can then patch it. Here the answer is the
//! program's text, and the evaluator gets a stand-in that calls the program in another sandbox. The
//! evaluator's files are the seed's, read once, so no candidate has a part in them.

use std::path::Path;

use bytesize::ByteSize;
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use super::{Grade, alternatives};
use crate::error::{Context, Error, Result};
use crate::store::Code;
use crate::text;

static OPENEVOLVE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/scoring/imported/openevolve");
static SHINKA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/scoring/imported/shinka");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    OpenEvolve,
    Shinka,
}

impl Tool {
    pub const ALL: [Self; 2] = [Self::OpenEvolve, Self::Shinka];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenEvolve => "OpenEvolve",
            Self::Shinka => "ShinkaEvolve",
        }
    }

    /// The value of `evaluator.scorer`.
    pub fn scorer(self) -> &'static str {
        match self {
            Self::OpenEvolve => "openevolve",
            Self::Shinka => "shinka",
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::OpenEvolve => "initial_program.py",
            Self::Shinka => "initial.py",
        }
    }

    pub fn evaluator(self) -> &'static str {
        match self {
            Self::OpenEvolve => "evaluator.py",
            Self::Shinka => "evaluate.py",
        }
    }

    /// What runs the evaluator as the tool would, and stands in for the tool's own package.
    fn driver(self) -> Code {
        Code::bundled(match self {
            Self::OpenEvolve => &OPENEVOLVE,
            Self::Shinka => &SHINKA,
        })
    }
}

/// Why there is no score, by whose doing it seems to be.
pub enum Unscored {
    Evaluator(String),
    Program(String),
}

pub struct Imported {
    pub tool: Tool,
    /// The problem's folder. Its program is the seed's, which some evaluators use as a baseline.
    problem: Code,
    metric: Option<String>,
}

impl Imported {
    pub fn read(tool: Tool, seed: &Path, limit: ByteSize, metric: Option<String>) -> Result<Self> {
        let failed = format!("cannot read the evaluator's files in {}", seed.display());
        let files = Code::import(&seed.canonicalize().or_input(&failed)?, "", limit, &[])
            .or_input(&failed)?;
        if files.get(tool.evaluator()).is_none() {
            return Err(Error::Input(format!(
                "scorer = \"{}\" needs {} in the first seed, {}",
                tool.scorer(),
                tool.evaluator(),
                seed.display()
            )));
        }
        Ok(Self { tool, problem: files, metric })
    }

    pub fn identity(&self) -> Value {
        json!([self.tool.scorer(), self.problem.hash(), self.metric])
    }

    /// What both sandboxes are given.
    pub fn files(&self) -> Code {
        let mut files = self.tool.driver();
        files.extend(self.problem.clone());
        files
    }

    /// Reads what `grader.py` sends back.
    pub fn read_verdict(said: &Value) -> Result<Grade, Unscored> {
        Grade::read(said).ok_or_else(|| match (said["broken"].as_str(), said["lacks"].as_str()) {
            (Some(problem), _) => Unscored::Evaluator(problem.to_owned()),
            (_, Some(metric)) => Unscored::Evaluator(format!(
                "it returned no `{metric}`; set evaluator.metric to the one of its metrics that should \
                 be as high as it can be: {}",
                Vec::from_iter(alternatives(&said["has"]).iter().map(text::of_value)).join(", ")
            )),
            _ => Unscored::Program(text::of_value(&said["failure"]).into_owned()),
        })
    }

    /// What `grader.py` is sent.
    pub fn job(&self, answer: &Value) -> Value {
        json!({"name": self.tool.program(), "program": text::of_value(answer), "metric": self.metric})
    }
}
