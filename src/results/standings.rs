//! Who is ahead, by the held-out results. No agent may learn any of this.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::history::{History, frontier, ranked};
use crate::stats::interval::ROUNDING;
use crate::store::{Journal, Run};
use crate::types::{
    Candidate, CandidateId, Caveat, Event, Finalists, LoggedEvent, Manifest, Metrics, Outcome,
    Split, Standing,
};

pub struct Standings<'a> {
    manifest: &'a Manifest,
    pub all: Vec<Standing>,
    /// In a race, what the contenders are ranked on in place of their validation figures: their
    /// ratings, or after the finish the finalists' figures on their common tasks.
    ranked_on: Option<BTreeMap<CandidateId, Metrics>>,
}

impl<'a> Standings<'a> {
    pub fn load(run: &Run, manifest: &'a Manifest, history: &History) -> Result<Self> {
        let measured =
            |candidate: &Candidate, split| held_out_metrics(run, manifest, candidate, split);
        Self::new(manifest, history, measured)?.with_race_of(run, history)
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
        })?
        .with_race_of(run, history)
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
                raced: false,
            })
        };
        let all = history.all().iter().map(standing).collect::<Result<_>>()?;
        Ok(Self { manifest, all, ranked_on: None })
    }

    /// Ranked on ratings. One that was scored in full before the run became a race has none, and needs none.
    pub fn rated(
        mut self,
        rating: impl Fn(CandidateId) -> Result<Option<Metrics>>,
    ) -> Result<Self> {
        let mut ranked_on = BTreeMap::new();
        for standing in &mut self.all {
            standing.raced = true;
            if standing.outcome == Some(Outcome::Verified) {
                let id = standing.candidate_id;
                ranked_on
                    .extend(rating(id)?.or(standing.validation.clone()).map(|rating| (id, rating)));
            }
        }
        Ok(Self { ranked_on: Some(ranked_on), ..self })
    }

    fn with_race_of(self, run: &Run, history: &History) -> Result<Self> {
        if !run.is_race() {
            return Ok(self);
        }
        let mut standings = self.rated(|id| run.rating(id))?;
        let Some(Finalists { candidates, tasks }) = run.finalists()? else { return Ok(standings) };
        let mut finished = BTreeMap::new();
        for id in candidates {
            let results =
                history.get(id).and_then(|it| run.results_folder(it, Split::Validation).results());
            let metrics = results
                .ok()
                .and_then(|results| results.on(tasks.iter().map(String::as_str)).metrics());
            let Some(metrics) = metrics.filter(|metrics| metrics.tasks == tasks.len()) else {
                return Ok(standings);
            };
            finished.insert(id, metrics);
        }
        for standing in &mut standings.all {
            standing.validation =
                finished.get(&standing.candidate_id).cloned().or(standing.validation.take());
        }
        Ok(Self { ranked_on: Some(finished), ..standings })
    }

    /// Without the scores of a verified candidate, another would quietly take its place.
    pub fn refuse_incomplete(&self, run: &Run) -> Result<()> {
        let is_incomplete = |standing: &&Standing| {
            standing.outcome == Some(Outcome::Verified)
                && standing.validation.is_none()
                && !standing.raced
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
        let cost =
            |metrics: &Metrics| metrics.get(self.manifest.cost_name()).unwrap_or(metrics.tokens);
        close
            .min_by(|(_, one), (_, other)| cost(one).total_cmp(&cost(other)))
            .map(|(standing, _)| standing.candidate_id)
    }

    /// The seed that did best on validation.
    pub fn baseline(&self) -> Option<CandidateId> {
        let seeds = ranked(self.verified().filter(|(standing, _)| standing.iteration == 0));
        seeds.first().map(|(standing, _)| standing.candidate_id)
    }

    /// On all the validation tasks.
    pub fn best_score(&self) -> Option<f64> {
        let measured = self.verified().filter_map(|(standing, _)| standing.validation.as_ref());
        let is_whole = |metrics: &&Metrics| metrics.tasks == self.manifest.size(Split::Validation);
        let kept = measured.filter(is_whole).filter(|metrics| self.keeps_constraints(metrics));
        kept.map(|metrics| metrics.score).max_by(f64::total_cmp)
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
        verified.filter_map(|standing| match &self.ranked_on {
            Some(figures) => Some((standing, figures.get(&standing.candidate_id)?)),
            None => Some((standing, standing.validation.as_ref()?)),
        })
    }
}

/// `None` until all of the split's tasks have run, or in a race, any validation task.
pub fn held_out_metrics(
    run: &Run,
    manifest: &Manifest,
    candidate: &Candidate,
    split: Split,
) -> Result<Option<Metrics>> {
    let metrics = run.results_folder(candidate, split).results()?.metrics();
    Ok(metrics.filter(|metrics| {
        manifest.size(split) == metrics.tasks || split == Split::Validation && run.is_race()
    }))
}
