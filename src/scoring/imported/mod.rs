//! An evaluator that was written for OpenEvolve or ShinkaEvolve.
//!
//! Those tools have it import the candidate, which can then patch it. Here the answer is the
//! program's text, and the evaluator gets a stand-in that calls the program in another sandbox. The
//! evaluator's files are the seed's, read once, so no candidate has a part in them.

use std::path::Path;

use async_trait::async_trait;
use bytesize::ByteSize;
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use super::expected::alternatives;
use super::scorer::{Scorer, ScorerIdentity, ScorerProperties, ScoringCase, ScoringServices};
use crate::config::ImportedTool;
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::Requirements;
use crate::sandbox::{PairResult, SandboxPair};
use crate::store::FileTree;
use crate::text;
use crate::types::{Failure, FailureKind, Grade, Graded};

static OPENEVOLVE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/scoring/imported/openevolve");
static SHINKA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/scoring/imported/shinka");

impl ImportedTool {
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
    fn driver(self) -> FileTree {
        FileTree::bundled(match self {
            Self::OpenEvolve => &OPENEVOLVE,
            Self::Shinka => &SHINKA,
        })
    }
}

/// Why there is no score, by whose doing it seems to be.
enum WhyUnscored {
    Evaluator(String),
    Program(String),
}

pub struct ImportedScorer {
    tool: ImportedTool,
    /// The problem's folder. Its program is the seed's, which some evaluators use as a baseline.
    problem: FileTree,
    metric: Option<String>,
}

impl ImportedScorer {
    pub fn read(
        tool: ImportedTool,
        seed: &Path,
        limit: ByteSize,
        metric: Option<String>,
    ) -> Result<Self> {
        let failed = format!("cannot read the evaluator's files in {}", seed.display());
        let files = FileTree::import(&seed.canonicalize().or_input(&failed)?, "", limit, &[])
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

    /// What both sandboxes are given.
    fn files(&self) -> FileTree {
        let mut files = self.tool.driver();
        files.extend(self.problem.clone());
        files
    }

    /// Reads what `grader.py` sends back.
    fn read_verdict(said: &Value) -> Result<Grade, WhyUnscored> {
        Grade::read(said).ok_or_else(|| match (said["broken"].as_str(), said["lacks"].as_str()) {
            (Some(problem), _) => WhyUnscored::Evaluator(problem.to_owned()),
            (_, Some(metric)) => WhyUnscored::Evaluator(format!(
                "it returned no `{metric}`; set evaluator.metric to the one of its metrics that should \
                 be as high as it can be: {}",
                Vec::from_iter(alternatives(&said["has"]).iter().map(text::of_value)).join(", ")
            )),
            _ => WhyUnscored::Program(text::of_value(&said["failure"]).into_owned()),
        })
    }

    /// What `grader.py` is sent.
    fn job(&self, answer: &Value) -> Value {
        json!({"name": self.tool.program(), "program": text::of_value(answer), "metric": self.metric})
    }
}

#[async_trait(?Send)]
impl Scorer for ImportedScorer {
    async fn grade(&self, case: ScoringCase<'_>, services: &ScoringServices<'_>) -> Result<Graded> {
        let ScoringCase { task, answer, evidence, .. } = case;
        let (files, name) = (self.files(), self.tool.evaluator());
        let packages =
            services.packages.of(Requirements::listed_in(&files), services.sandbox).await?;
        let control = evidence.scored_answers.get(&task.id);
        let control = control.or(evidence.known_good.as_ref().map(|known| &known.answer));
        let run = async |answer: &Value| {
            let folders = &[("problem", &files), ("packages", &*packages)];
            let pair = SandboxPair {
                judge: "grader",
                job: self.job(answer),
                folders,
                limit: services.timeout,
            };
            let PairResult { said, seconds } = match pair.run(services.sandbox).await? {
                Ok(verdict) => verdict,
                Err(why) => return Ok(Err(why)),
            };
            match Self::read_verdict(&said) {
                Ok(grade) => Ok(Ok(Grade { seconds, ..grade })),
                Err(WhyUnscored::Evaluator(problem)) if control.is_none() => {
                    Err(Error::Input(format!("{name} cannot be used: {problem}")))
                }
                Err(WhyUnscored::Evaluator(problem) | WhyUnscored::Program(problem)) => {
                    Ok(Err(problem))
                }
            }
        };
        // Alone, since such evaluators often time the program, and always limit its time.
        let problem = match services.contention.alone(run(answer)).await? {
            Ok(grade) => return Ok(Ok(grade)),
            Err(problem) => problem,
        };
        if let Some(control) = control
            && let Err(problem) = services.contention.alone(run(control)).await?
        {
            return Err(Error::Fault(format!(
                "{name} now fails on a seed's program too; fix it. {problem}"
            )));
        }
        Ok(Err(Failure::new(FailureKind::Crash, problem)))
    }

    fn describe(&self) -> String {
        format!(
            "by {}, which runs apart from the program and calls it there",
            self.tool.evaluator()
        )
    }

    fn identity(&self) -> ScorerIdentity {
        ScorerIdentity::of(json!([self.tool.scorer(), self.problem.hash(), self.metric]))
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties { uses_seed_answers: true, ..ScorerProperties::default() }
    }
}
