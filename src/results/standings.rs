//! Who is ahead, by the held-out results. No agent may learn any of this.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::history::{History, frontier, ranked};
use crate::stats::interval::ROUNDING;
use crate::store::{Journal, Run};
use crate::types::{
    Candidate, CandidateId, Caveat, Event, LoggedEvent, Manifest, Metrics, Outcome, Split, Standing,
};

pub struct Standings<'a> {
    manifest: &'a Manifest,
    pub all: Vec<Standing>,
}

impl<'a> Standings<'a> {
    pub fn load(run: &Run, manifest: &'a Manifest, history: &History) -> Result<Self> {
        Self::new(manifest, history, |candidate, split| {
            held_out_metrics(run, manifest, candidate, split)
        })
    }

    /// The same, for a reader who is waiting: where the events already give a
    /// split's figures, its scores are left unread.
    pub fn recall(run: &Run, manifest: &'a Manifest, history: &History) -> Result<Self> {
        let known = |LoggedEvent { event, .. }| match event {
            Event::Evaluated { subject, stage, metrics } => {
                let split = stage.split().filter(|&split| manifest.size(split) == metrics.tasks)?;
                Some(((subject.parse().ok()?, split), metrics))
            }
            _ => None,
        };
        let known: BTreeMap<(CandidateId, Split), _> =
            Journal::read(&run.events_path())?.into_iter().filter_map(known).collect();
        Self::new(manifest, history, |candidate, split| {
            match known.get(&(candidate.candidate_id, split)) {
                Some(metrics) => Ok(Some(metrics.clone())),
                None => held_out_metrics(run, manifest, candidate, split),
            }
        })
    }

    /// `complete` gives a candidate's metrics on a held-out split, once all its tasks have run.
    pub fn new(
        manifest: &'a Manifest,
        history: &History,
        complete: impl Fn(&Candidate, Split) -> Result<Option<Metrics>>,
    ) -> Result<Self> {
        let standing = |candidate: &Candidate| {
            Ok(Standing {
                candidate_id: candidate.candidate_id,
                iteration: candidate.iteration,
                parent: candidate.parent,
                outcome: candidate.outcome(),
                search: candidate.search.clone(),
                validation: complete(candidate, Split::Validation)?,
                test: complete(candidate, Split::Test)?,
            })
        };
        Ok(Self { manifest, all: history.all().iter().map(standing).collect::<Result<_>>()? })
    }

    /// Without the scores of a verified candidate, another would quietly take its place.
    pub fn refuse_incomplete(&self, run: &Run) -> Result<()> {
        let is_incomplete = |standing: &&Standing| {
            standing.outcome == Some(Outcome::Verified) && standing.validation.is_none()
        };
        self.all.iter().find(is_incomplete).map_or(Ok(()), |standing| {
            Err(Error::Fault(format!(
                "some validation scores of {} are lost; `metaharness optimize --resume {}` scores those tasks again",
                standing.candidate_id,
                run.name()
            )))
        })
    }

    /// Of verified candidates on validation scores, best first.
    pub fn frontier(&self) -> Vec<CandidateId> {
        frontier(
            self.allowed().map(|(standing, metrics)| (standing.candidate_id, metrics)),
            &self.manifest.objectives,
        )
    }

    /// The best on validation, or the cheapest within the margin of the best.
    pub fn winner(&self) -> Option<CandidateId> {
        let working = ranked(self.allowed().filter(|(_, metrics)| !metrics.mostly_failed()));
        let Some((_, best)) = working.first() else { return self.baseline() };
        let close = working
            .iter()
            .filter(|(_, metrics)| metrics.score >= best.score - self.manifest.margin - ROUNDING);
        let measure =
            if self.manifest.objectives.contains_key("dollars") { "dollars" } else { "tokens" };
        let cost = |metrics: &Metrics| metrics.get(measure).unwrap_or(metrics.tokens);
        close
            .min_by(|(_, one), (_, other)| cost(one).total_cmp(&cost(other)))
            .map(|(standing, _)| standing.candidate_id)
    }

    /// The seed that did best on validation.
    pub fn baseline(&self) -> Option<CandidateId> {
        let seeds = ranked(self.verified().filter(|(standing, _)| standing.iteration == 0));
        seeds.first().map(|(standing, _)| standing.candidate_id)
    }

    pub fn best_score(&self) -> Option<f64> {
        let kept = self.verified().filter(|(_, metrics)| self.keeps_constraints(metrics));
        kept.map(|(_, metrics)| metrics.score).max_by(f64::total_cmp)
    }

    /// A caveat, if the winner had to be chosen among candidates that break a constraint.
    pub fn unmet(&self) -> Option<Caveat> {
        let (_, metrics) = self.allowed().next()?;
        let constraints = self.manifest.constraints.clone();
        (!self.keeps_constraints(metrics)).then_some(Caveat::ConstraintsBroken { constraints })
    }

    /// Those that keep the constraints, or all while none does.
    fn allowed(&self) -> impl Iterator<Item = (&Standing, &Metrics)> {
        let any = self.verified().any(|(_, metrics)| self.keeps_constraints(metrics));
        self.verified().filter(move |(_, metrics)| !any || self.keeps_constraints(metrics))
    }

    fn keeps_constraints(&self, metrics: &Metrics) -> bool {
        !metrics.mostly_failed()
            && self.manifest.constraints.iter().all(|constraint| constraint.is_met(metrics))
            || self.manifest.constraints.is_empty()
    }

    fn verified(&self) -> impl Iterator<Item = (&Standing, &Metrics)> {
        let verified =
            self.all.iter().filter(|standing| standing.outcome == Some(Outcome::Verified));
        verified.filter_map(|standing| Some((standing, standing.validation.as_ref()?)))
    }
}

/// `None` until all of the split's tasks have run.
pub fn held_out_metrics(
    run: &Run,
    manifest: &Manifest,
    candidate: &Candidate,
    split: Split,
) -> Result<Option<Metrics>> {
    let metrics = run.results_folder(candidate, split).results()?.metrics();
    Ok(metrics.filter(|metrics| manifest.size(split) == metrics.tasks))
}
