//! Gives each of an iteration's candidates a parent and an aim.
//!
//! Proposers that work side by side would otherwise all try the same thing.

use super::Search;
use super::propose::{Proposer, tuner};
use super::reserve::Afforded;
use crate::error::Result;
use crate::history::History;
use crate::store::{Candidate, CandidateId, Iteration, Outcome, Sight, Slot, Split};

/// A candidate must win this share of the tasks from the best to be worth building on for that.
const COMPLEMENT_SHARE: f64 = 0.1;

#[derive(Clone, Copy)]
enum Aim {
    Best,
    Fresh,
    Cheap,
    Complement { wins: usize, best: CandidateId },
    Merge { wins: usize, other: CandidateId },
}

impl Aim {
    fn wording(self) -> String {
        match self {
            Self::Best => "Raise the best score, by removing the cause of the most lost points. If none are lost, keep the score and better the other objectives.".to_owned(),
            Self::Fresh => "Make a fresh design, on a mechanism that no candidate has tried. Keep of your parent only what serves it.".to_owned(),
            Self::Cheap => "Get the best candidate's score, or near it, with the other objectives far better than it has them.".to_owned(),
            Self::Complement { wins, best } => format!(
                "Your parent wins {wins} tasks that the best, {best}, loses. Find out why, and carry that strength further."
            ),
            Self::Merge { wins, other } => format!(
                "Merge your parent with {other}, which wins {wins} tasks that your parent loses. Keep the strengths of both."
            ),
        }
    }
}

impl Search {
    /// The plan, or why there is nothing left to try.
    pub(super) fn plan(&self, iteration: usize) -> Result<Result<Iteration, String>> {
        if let Some(stalled) = self.stalled(iteration)? {
            return Ok(Err(stalled));
        }
        let (history, settings) = (self.history()?, &self.manifest.settings);
        let Afforded { proposals, polish, tries } = self.afford_an_iteration()?;
        let mut ids =
            (history.all().last().map_or(0, |last| last.candidate_id.0 + 1)..).map(CandidateId);
        let slots = match self.proposer {
            Proposer::Tuner => match tuner::plan(self, &history, ids.take(proposals))? {
                Ok(slots) => slots,
                Err(exhausted) => return Ok(Err(exhausted)),
            },
            _ => {
                let slot = |((aim, parent), candidate_id): ((Aim, _), _)| Slot {
                    candidate_id,
                    parent,
                    aim: aim.wording(),
                    tries,
                    knobs: None,
                };
                let aims = self.aims(&history, iteration, proposals)?;
                let mut slots: Vec<_> = aims.into_iter().zip(ids.by_ref()).map(slot).collect();
                slots.extend(tuner::plan(self, &history, ids.take(polish))?.unwrap_or_default());
                slots
            }
        };
        let parents = history.parents(&self.manifest.objectives).into_iter();
        let rivals = parents
            .filter(|it| !settings.no_cuts && it.breaks.is_empty())
            .map(|it| it.candidate_id);
        let plan = Iteration {
            iteration,
            slots,
            rivals: rivals.collect(),
            adjudication: None,
            finished: false,
        };
        self.run.save_iteration(&plan)?;
        Ok(Ok(plan))
    }

    /// The first always builds on the best. The others take the remaining aims in turn.
    fn aims(
        &self,
        history: &History,
        iteration: usize,
        count: usize,
    ) -> Result<Vec<(Aim, CandidateId)>> {
        let (settings, parents) =
            (&self.manifest.settings, history.parents(&self.manifest.objectives));
        let (Some(&best), true) = (parents.first(), settings.history != Sight::Nothing) else {
            return Ok(vec![(Aim::Best, CandidateId::FIRST_SEED); count]);
        };
        let seed = self.standings()?.baseline().unwrap_or(CandidateId::FIRST_SEED);
        let mut others = vec![(Aim::Fresh, seed)];
        if self.manifest.objectives.len() > 1 {
            // A seed may be cheap only because it does not do the job.
            let cheapest = parents.iter().rfind(|it| !it.is_seed()).unwrap_or(&best);
            others.push((Aim::Cheap, cheapest.candidate_id));
        }
        if let Some((wins, other)) = self.complement(history, best)? {
            others.push((Aim::Merge { wins, other }, best.candidate_id));
            others.push((Aim::Complement { wins, best: best.candidate_id }, other));
        }
        let turns = others.into_iter().cycle().skip((iteration - 1) * (count - 1));
        Ok([(Aim::Best, best.candidate_id)].into_iter().chain(turns).take(count).collect())
    }

    /// The verified candidate that wins the most tasks from `best`, and how many.
    fn complement(
        &self,
        history: &History,
        best: &Candidate,
    ) -> Result<Option<(usize, CandidateId)>> {
        let theirs = self.results(best, Split::Search)?;
        let mut found = None;
        for it in history.all().iter().filter(|it| it.is(Outcome::Verified)) {
            let ours = self.results(it, Split::Search)?;
            let wins =
                ours.pairs(&theirs).filter(|(ours, theirs)| ours.score > theirs.score).count();
            found = found.max(Some((wins, it.candidate_id)));
        }
        Ok(found.filter(|&(wins, _)| wins as f64 >= COMPLEMENT_SHARE * theirs.tasks().len() as f64))
    }

    /// Under `--patience`, why the search ends before this iteration, if it does.
    fn stalled(&self, iteration: usize) -> Result<Option<String>> {
        let Some(patience) = self.manifest.settings.patience else { return Ok(None) };
        let standings = self.standings()?;
        let frontier = standings.frontier();
        let born = standings
            .all
            .iter()
            .filter(|it| frontier.contains(&it.candidate_id))
            .map(|it| it.iteration);
        let idle = iteration - 1 - born.max().unwrap_or(0);
        Ok((idle >= patience.get()).then(|| {
            format!(
                "the frontier gained nothing in {} (--patience)",
                crate::text::count(idle, "iteration")
            )
        }))
    }
}
