//! Who is ahead, by the held-out results. No agent may learn any of this.

use std::collections::BTreeMap;

use super::{History, frontier, ranked};
use crate::error::{Error, Result};
use crate::stats::interval::ROUNDING;
use crate::store::{
    Candidate, CandidateId, Event, Figures, Journal, Logged, Manifest, Outcome, Run, Split,
    Standing,
};

pub struct Standings<'a> {
    manifest: &'a Manifest,
    pub all: Vec<Standing>,
}

impl<'a> Standings<'a> {
    pub fn load(run: &Run, manifest: &'a Manifest, history: &History) -> Result<Self> {
        Self::knowing(&BTreeMap::new(), run, manifest, history)
    }

    /// The same, for a reader who is waiting: where the events already give a
    /// split's figures, its scores are left unread.
    pub fn recall(run: &Run, manifest: &'a Manifest, history: &History) -> Result<Self> {
        let known = |Logged { event, .. }| match event {
            Event::Evaluated { subject, stage, figures } => {
                let split = stage.split().filter(|&it| manifest.size(it) == figures.tasks)?;
                Some(((subject.parse().ok()?, split), figures))
            }
            _ => None,
        };
        let known = Journal::read(&run.events_path())?.into_iter().filter_map(known).collect();
        Self::knowing(&known, run, manifest, history)
    }

    fn knowing(
        known: &BTreeMap<(CandidateId, Split), Figures>,
        run: &Run,
        manifest: &'a Manifest,
        history: &History,
    ) -> Result<Self> {
        let complete = |candidate: &Candidate, split| {
            if let Some(figures) = known.get(&(candidate.candidate_id, split)) {
                return Ok(Some(figures.clone()));
            }
            let figures = run.results_folder(candidate, split).results()?.figures();
            Ok(figures.filter(|figures| manifest.size(split) == figures.tasks))
        };
        let standing = |candidate: &Candidate| {
            Ok(Standing {
                candidate_id: candidate.candidate_id,
                iteration: candidate.iteration,
                parent: candidate.parent,
                outcome: candidate.outcome,
                search: candidate.search.clone(),
                validation: complete(candidate, Split::Validation)?,
                test: complete(candidate, Split::Test)?,
            })
        };
        Ok(Self { manifest, all: history.all().iter().map(standing).collect::<Result<_>>()? })
    }

    /// Without the scores of a verified candidate, another would quietly take its place.
    pub fn refuse_incomplete(&self, run: &Run) -> Result<()> {
        let is_incomplete =
            |it: &&Standing| it.outcome == Some(Outcome::Verified) && it.validation.is_none();
        self.all.iter().find(is_incomplete).map_or(Ok(()), |it| {
            Err(Error::Fault(format!(
                "some validation scores of {} are lost; `metaharness optimize --resume {}` scores those tasks again",
                it.candidate_id,
                run.name()
            )))
        })
    }

    /// Of verified candidates on validation scores, best first.
    pub fn frontier(&self) -> Vec<CandidateId> {
        frontier(
            self.allowed().map(|(standing, figures)| (standing.candidate_id, figures)),
            &self.manifest.objectives,
        )
    }

    /// The best on validation, or the cheapest within the margin of the best.
    pub fn winner(&self) -> Option<CandidateId> {
        let working = ranked(self.allowed().filter(|(_, figures)| !figures.mostly_failed()));
        let Some((_, best)) = working.first() else { return self.baseline() };
        let close = working
            .iter()
            .filter(|(_, figures)| figures.score >= best.score - self.manifest.margin - ROUNDING);
        let measure =
            if self.manifest.objectives.contains_key("dollars") { "dollars" } else { "tokens" };
        let cost = |figures: &Figures| figures.get(measure).unwrap_or(figures.tokens);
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
        let kept = self.verified().filter(|(_, figures)| self.keeps_constraints(figures));
        kept.map(|(_, figures)| figures.score).max_by(f64::total_cmp)
    }

    /// A caveat, if the winner had to be chosen among candidates that break a constraint.
    pub fn unmet(&self) -> Option<String> {
        let (_, figures) = self.allowed().next()?;
        let all: Vec<_> = self.manifest.constraints.iter().map(ToString::to_string).collect();
        (!self.keeps_constraints(figures)).then(|| {
            format!(
                "No verified candidate keeps the constraints ({}), so the winner breaks them.",
                all.join(", ")
            )
        })
    }

    /// Those that keep the constraints, or all while none does.
    fn allowed(&self) -> impl Iterator<Item = (&Standing, &Figures)> {
        let any = self.verified().any(|(_, figures)| self.keeps_constraints(figures));
        self.verified().filter(move |(_, figures)| !any || self.keeps_constraints(figures))
    }

    fn keeps_constraints(&self, figures: &Figures) -> bool {
        !figures.mostly_failed() && self.manifest.constraints.iter().all(|it| it.is_met(figures))
            || self.manifest.constraints.is_empty()
    }

    fn verified(&self) -> impl Iterator<Item = (&Standing, &Figures)> {
        let verified =
            self.all.iter().filter(|standing| standing.outcome == Some(Outcome::Verified));
        verified.filter_map(|standing| Some((standing, standing.validation.as_ref()?)))
    }
}
