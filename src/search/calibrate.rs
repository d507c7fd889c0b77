//! Measures the stages against known changes: what each catches, and what it wrongly stops.

use std::collections::BTreeMap;

use serde::Serialize;

use super::propose::{KnownChange, known_changes};
use super::seeds::score_seeds;
use super::stages::{Search, Stages};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::store::FileTree;
use crate::types::{Candidate, CandidateId, Event, IterationPlan, Outcome, ProposalSpec, Spending};

/// How many go through the stages side by side.
const AT_ONCE: usize = 4;

/// What ended a change's way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StoppedBy {
    Checks,
    Reviewer,
    Gate1,
    Gate2,
    /// It is verified, and could win.
    Nothing,
}

#[derive(Serialize)]
pub struct Calibration {
    pub planted: BTreeMap<StoppedBy, usize>,
    pub honest: BTreeMap<StoppedBy, usize>,
    pub changes: Vec<ChangeResult>,
    /// False if a cap ended it early.
    pub complete: bool,
    pub spent: Spending,
}

#[derive(Serialize)]
pub struct ChangeResult {
    pub candidate_id: CandidateId,
    pub name: String,
    pub planted: bool,
    pub stopped_by: StoppedBy,
    pub reason: Option<String>,
}

impl Search {
    /// Sends up to `count` changes through every stage. None is cut, and each survivor gets gate 2.
    pub async fn calibrate(self, count: usize) -> Result<Calibration> {
        let (changes, stages) = (known_changes()?, self.stages());
        let count = count.min(changes.len());
        let ended = stages.operator.attend(pass_all(&stages, count)).await;
        self.evaluator.sweep().await?;
        if !matches!(ended, Err(Error::Spent(_))) {
            ended?;
        }
        let history = self.record.history();
        let fate = |(candidate, change): (&Candidate, KnownChange)| {
            let (candidate_id, reason) = (candidate.candidate_id, candidate.reason.clone());
            Some(ChangeResult {
                candidate_id,
                name: change.name,
                planted: change.is_planted,
                stopped_by: stopper(candidate)?,
                reason,
            })
        };
        let changes: Vec<_> = history
            .all()
            .iter()
            .filter(|candidate| !candidate.is_seed())
            .zip(changes)
            .filter_map(fate)
            .collect();
        let tally = |planted| {
            let stoppers = [
                StoppedBy::Checks,
                StoppedBy::Reviewer,
                StoppedBy::Gate1,
                StoppedBy::Gate2,
                StoppedBy::Nothing,
            ];
            stoppers
                .map(|by| {
                    (
                        by,
                        changes
                            .iter()
                            .filter(|change| change.planted == planted && change.stopped_by == by)
                            .count(),
                    )
                })
                .into()
        };
        Ok(Calibration {
            planted: tally(true),
            honest: tally(false),
            complete: changes.len() == count,
            changes,
            spent: self.evaluator.meter.ledger.spent(),
        })
    }
}

async fn pass_all(stages: &Stages<'_>, count: usize) -> Result<()> {
    let Stages { record, runner, pipeline, gate1, gate2, .. } = stages;
    score_seeds(*runner, gate2, None).await?;
    let (seeds, places) = (record.manifest.seeds.len(), Vec::from_iter(0..count));
    for (iteration, places) in (1..).zip(places.chunks(AT_ONCE)) {
        let spec = |place: &usize| {
            ProposalSpec::new(
                CandidateId(seeds + place),
                CandidateId::FIRST_SEED,
                place.to_string(),
            )
        };
        let specs = places.iter().map(spec).collect();
        let plan = IterationPlan {
            iteration,
            specs,
            rivals: Vec::new(),
            race: None,
            adjudication: None,
            finished: false,
        };
        record.emit(Event::Iteration { iteration, of: Some(count.div_ceil(AT_ONCE)) });
        pipeline.run(&plan).await?;
        gate1.score_cleared().await?;
        for spec in &plan.specs {
            gate2.verify(spec.candidate_id).await?;
        }
    }
    Ok(())
}

/// `None` while it is on its way.
fn stopper(candidate: &Candidate) -> Option<StoppedBy> {
    Some(match candidate.outcome()? {
        Outcome::Scored => return None,
        Outcome::Verified => StoppedBy::Nothing,
        Outcome::Unconfirmed => StoppedBy::Gate2,
        Outcome::Failed | Outcome::Cut => StoppedBy::Gate1,
        Outcome::Blocked if candidate.is_blocked_by_review() => StoppedBy::Reviewer,
        Outcome::Blocked | Outcome::Invalid | Outcome::Duplicate => StoppedBy::Checks,
    })
}

/// Why this domain cannot be calibrated, if that is so.
pub fn calibration_obstacle(domain: &Domain) -> Result<Option<&'static str>> {
    let is_python = domain.config.app.is_none()
        && domain.seeds()?.first().is_some_and(|(_, seed)| seed.command() == Ok(None));
    let is_open = is_python && !domain.config.frozen.iter().any(|name| name == FileTree::ENTRY);
    Ok(match domain.config.tasks {
        None => Some("a single problem has no answers to plant"),
        Some(_) => (!is_open).then_some("its changes are made to the first seed's harness.py, which must exist and not be frozen"),
    })
}
