//! Keeps enough of the budget back for gate 2 and the test, so that a search
//! that runs out of money still ends in a tested winner.

use super::{Cast, Search};
use crate::domain::Domain;
use crate::error::{Cap, Error, Result};
use crate::model::{BYTES_PER_TOKEN, Hold, Spec};
use crate::stats::interval::ROUNDING;
use crate::stats::mean;
use crate::store::{Candidate, CandidateId, Figures, JUDGE_DOLLARS, Manifest, Split};

/// Held-out tasks may cost more than the search tasks that were measured.
const MARGIN: f64 = 1.25;

/// Task runs that a candidate may need beside gate 1's own: the check, and a reviewer's probes.
const CHECKS: f64 = 6.0;

/// Guesses, in tokens read and written, for use before anything is measured.
const PROPOSAL: (f64, f64) = (150_000.0, 6_000.0);
const REVIEW: (f64, f64) = (20_000.0, 1_000.0);
const TASK_BESIDE_INPUT: (f64, f64) = (200.0, 30.0);

/// How many candidates an iteration can pay to score.
pub struct Afforded {
    pub proposals: usize,
    /// The tuner's, beside an agent's.
    pub polish: usize,
    /// For each proposal.
    pub tries: usize,
}

impl Search {
    /// For a challenger that costs what the winner so far does.
    pub(super) fn hold_back(&self) -> Result<Hold> {
        let hold = self.hold_for(self.cost_of(self.standings()?.winner())?)?;
        self.bench.meter.ledger.hold(hold);
        Ok(hold)
    }

    /// Whether the candidate could be tested if it won. If not, gate 2 would be wasted.
    pub(super) fn make_room_for_gate2(&self, candidate: &Candidate) -> Result<bool> {
        let ledger = &self.bench.meter.ledger;
        // Without the seeds there is no winner at all.
        if candidate.is_seed() {
            return Ok(true);
        }
        let cost = self.cost_of(Some(candidate.candidate_id))?;
        let hold = self.hold_for(cost)?;
        let done = self.results(candidate, Split::Validation)?.tasks().len() as f64;
        let to_run = self.size(Split::Validation) - done;
        if ledger.task_runs_left().is_some_and(|left| (left as f64) < to_run) {
            return Ok(false);
        }
        let needed = cost * to_run + hold.test_dollars;
        if ledger.left().is_some_and(|left| left < needed) {
            self.bench.meter.events.warn(format!(
                "the budget cannot cover gate 2 and a test for {}; resume with a higher --budget to give it both",
                candidate.candidate_id
            ));
            return Ok(false);
        }
        ledger.hold(hold);
        Ok(true)
    }

    /// A proposal that could never be scored is not worth paying for.
    pub(super) fn afford_an_iteration(&self) -> Result<Afforded> {
        let (settings, (dollars, task_runs)) = (&self.manifest.settings, self.gate1_room()?);
        if dollars < 1.0 || task_runs < 1.0 {
            return Err(Error::Spent(if dollars < 1.0 { Cap::Dollars } else { Cap::TaskRuns }));
        }
        let room = dollars.min(task_runs);
        let proposals = settings.candidates.min(room as usize);
        let polish = settings.polish.min(room as usize - proposals);
        let spare = (room - (proposals + polish) as f64) * (self.size(Split::Search) + CHECKS);
        let tries = settings.tries.unwrap_or(self.bench.domain.config.proposer.tries);
        let tries = tries.min((spare / proposals as f64 + ROUNDING) as usize);
        Ok(Afforded { proposals, polish, tries })
    }

    /// Whether a cap might stop gate 1 for this many candidates, who may cost
    /// well over what their parents did.
    pub(super) fn is_short(&self, candidates: usize) -> Result<bool> {
        let (dollars, task_runs) = self.gate1_room()?;
        Ok(dollars < 4.0 * candidates as f64 || task_runs < candidates as f64)
    }

    /// How many times gate 1 fits in the dollars that are free, and in the task runs.
    fn gate1_room(&self) -> Result<(f64, f64)> {
        let (ledger, hold) = (&self.bench.meter.ledger, self.hold_back()?);
        let tasks = self.size(Split::Search);
        let cost = self.cost_of(self.standings()?.winner())? * tasks;
        let free = ledger.left().map(|left| left - hold.gate2_dollars - hold.test_dollars);
        let runs = ledger.task_runs_left().map(|left| left.saturating_sub(hold.gate2_task_runs));
        Ok((
            free.filter(|_| cost > 0.0).map_or(f64::INFINITY, |free| free / cost),
            runs.map_or(f64::INFINITY, |runs| runs as f64 / (tasks + CHECKS)),
        ))
    }

    /// `cost` is the challenger's, in dollars a task.
    fn hold_for(&self, cost: f64) -> Result<Hold> {
        let standings = self.standings()?;
        let tested =
            self.cost_of(standings.baseline())? + cost.max(self.cost_of(standings.winner())?);
        Ok(Hold {
            gate2_dollars: MARGIN * cost * self.size(Split::Validation),
            gate2_task_runs: self.size(Split::Validation) as u64,
            test_dollars: MARGIN * tested * self.size(Split::Test)
                + self.bench.meter.ledger.headroom(),
        })
    }

    fn cost_of(&self, id: Option<CandidateId>) -> Result<f64> {
        let history = self.history()?;
        let candidate = id.map(|id| history.get(id)).transpose()?;
        Ok(candidate.and_then(|it| it.search.as_ref()).map_or(0.0, cost_of_a_task))
    }

    fn size(&self, split: Split) -> f64 {
        self.bench.domain.tasks.of(split).len() as f64
    }
}

/// In dollars, with its judging.
pub fn cost_of_a_task(figures: &Figures) -> f64 {
    figures.dollars.unwrap_or(0.0) + figures.get(JUDGE_DOLLARS).unwrap_or(0.0)
}

/// A guess at what the agents cost for one candidate, in dollars.
pub fn cost_of_a_proposal(cast: &Cast) -> f64 {
    cost(&cast.proposer, PROPOSAL) + cost(&cast.reviewer, REVIEW)
}

fn cost(spec: &Option<Spec>, (input, output): (f64, f64)) -> f64 {
    let price = spec.as_ref().and_then(|spec| spec.price);
    price.map_or(0.0, |price| (input * price.input + output * price.output) / 1e6)
}

/// A warning, if the budget looks too small for a search.
pub fn too_small(manifest: &Manifest, cast: &Cast, domain: &Domain) -> Option<String> {
    let budget = manifest.budget?;
    let size = |split| domain.tasks.of(split).len() as f64;
    let bytes =
        domain.tasks.of(Split::Search).iter().map(|task| task.input.to_string().len() as f64);
    let input = mean(bytes)? / BYTES_PER_TOKEN as f64;
    let task = cost(&cast.fixed, (input + TASK_BESIDE_INPUT.0, TASK_BESIDE_INPUT.1));
    let gates = task * (size(Split::Search) + size(Split::Validation));
    let fixed = gates * manifest.seeds.len() as f64 + 2.0 * task * size(Split::Test);
    let proposal = cost_of_a_proposal(cast) + gates;
    let planned = manifest.settings.iterations.saturating_mul(manifest.settings.candidates) as f64;
    (proposal > 0.0 && planned > 0.0 && budget < fixed + 2.0 * proposal).then(|| {
        format!(
            "the budget of ${budget} may cover one proposal at most: at a guess, the seeds and the \
             test cost ${fixed:.4}, and each proposal ${proposal:.4}. Raise --budget for a real search"
        )
    })
}
