//! How an answer becomes a score.
//!
//! Each way is a [`Scorer`], with a file of its own, and [`scorer_for`] builds the one that the
//! domain file names. A scorer runs outside the sandbox that gave the answer.
//!
//! When the scorer itself fails, the answer is blamed only if a *control* shows that the scorer works: it
//! scores a good answer to the same task. Otherwise the run stops, and no score is recorded.

mod command;
mod evidence;
mod expected;
mod hidden_tests;
mod imported;
mod judge;
mod reported;
mod rules;
mod scorer;
mod unit_tests;

use std::path::Path;

use self::command::CommandScorer;
pub use self::evidence::ScorerControls;
pub use self::expected::alternatives;
use self::hidden_tests::HiddenTestScorer;
use self::imported::ImportedScorer;
use self::judge::JudgeScorer;
use self::reported::ReportedScorer;
use self::rules::{RuleOptions, RuleScorer};
pub use self::rules::{holds_number, labels_in, object};
pub use self::scorer::{Scorer, ScorerIdentity, ScoringCase, ScoringServices};
use self::unit_tests::UnitTestScorer;
use crate::config::{DomainFile, ScorerKind};
use crate::containers::TestEnvironment;
use crate::error::{Error, Result};

/// `folder` is the domain file's.
pub fn scorer_for(file: &DomainFile, folder: &Path) -> Result<Box<dyn Scorer>> {
    let config = &file.evaluator;
    let rule = |kind| RuleScorer::new(kind, RuleOptions::of(file));
    Ok(match (config.scorer, &config.judge) {
        (Some(ScorerKind::Rule(kind)), _) => Box::new(rule(kind)?),
        (Some(ScorerKind::Tests), _) => Box::new(UnitTestScorer),
        (Some(ScorerKind::HiddenTests), _) => {
            Box::new(HiddenTestScorer(TestEnvironment::new(&file.environment, folder)?))
        }
        (Some(ScorerKind::Imported(tool)), _) => {
            let (seed, limit) = (folder.join(&file.seeds[0]), file.limits.harness_size);
            Box::new(ImportedScorer::read(tool, &seed, limit, config.metric.clone())?)
        }
        (Some(ScorerKind::Reported), _) => Box::new(ReportedScorer),
        (Some(ScorerKind::Judge), Some(rubric)) => Box::new(JudgeScorer {
            rubric: rubric.clone(),
            check: rubric.check.map(rule).transpose()?,
        }),
        (Some(ScorerKind::Judge), None) => {
            return Err(Error::Input("scorer = \"judge\" needs [evaluator.judge]".into()));
        }
        (None, _) => Box::new(CommandScorer::new(&config.command, folder, config.timeout)?),
    })
}
