//! Gates 1 and 2 where a cap binds: each runs only the tasks that its decision needs.
//!
//! Gate 1 *screens* a candidate beside its parent on a few search tasks. Gate 2 *races* it against the
//! *leader* on validation tasks; `strategy/race.rs` says for how long. The *finish* brings the few that
//! could win to the same validation tasks. The history learns only who took the lead or a place.

use super::budget::BudgetKeeper;
use super::runner::CandidateRunner;
use super::strategy::{Race, RaceStep, RatedFrontier, RatedLead, choose_finalists, fails_more};
use crate::dataset::Task;
use crate::error::Result;
use crate::types::{Candidate, CandidateId, Metrics, Outcome, RacePlan, Split, Stage, TaskResults};

#[derive(Clone, Copy)]
pub struct RaceGates<'a> {
    pub runner: CandidateRunner<'a>,
    pub budget: BudgetKeeper<'a>,
}

/// What a race of one candidate rests on, as it is before that race.
struct RaceSetup {
    leader: Candidate,
    leaders_rating: Metrics,
    frontier: Vec<Metrics>,
    start: RatedLead,
    tasks: Vec<Task>,
    price: f64,
}

impl RaceGates<'_> {
    /// Runs the screen's tasks, and brings the candidate's search figures up to date.
    pub async fn screen(self, candidate: Candidate, plan: &RacePlan) -> Result<Candidate> {
        let mut tasks = self.runner.evaluator.domain.tasks.shuffled(Split::Search);
        tasks.retain(|task| plan.screen.contains(&task.id));
        let results =
            self.runner.score_on(&candidate, Stage::Gate1, &tasks, &|| Ok(usize::MAX)).await?;
        self.runner.record.with_results(candidate, &results)
    }

    /// Rates a screened candidate, and says why it is cut, if it is.
    pub fn judge_screen(self, candidate: &Candidate, plan: &RacePlan) -> Result<Option<String>> {
        let (record, setup) = (self.runner.record, self.set_up(candidate, plan)?);
        record.save_rating(candidate.candidate_id, setup.start.rating.clone())?;
        let theirs = record.results(&setup.leader, Split::Validation)?;
        let has_chance = self.with_race(&setup, |race| race.is_worth_starting(&theirs));
        Ok((!has_chance).then(|| {
            format!(
                "after {} search tasks it was unlikely to beat {}",
                plan.screen.len(),
                setup.leader.candidate_id
            )
        }))
    }

    /// Races each candidate that has passed its screen, beginning with `first`.
    pub async fn race_all(self, first: Option<CandidateId>) -> Result<()> {
        let record = self.runner.record;
        let history = record.history();
        let mut waiting = Vec::from_iter(history.all().iter().filter(|it| it.is(Outcome::Scored)));
        waiting.sort_by_key(|candidate| Some(candidate.candidate_id) != first);
        for candidate in waiting {
            if let Some(plan) = record.race_plan(candidate)? {
                self.race(candidate.clone(), &plan).await?;
            }
        }
        Ok(())
    }

    /// One that the caps cannot give a first batch stays `scored`.
    pub async fn race(self, mut candidate: Candidate, plan: &RacePlan) -> Result<()> {
        let (record, setup) = (self.runner.record, self.set_up(&candidate, plan)?);
        record.meter.events.stage(candidate.candidate_id, Stage::Gate2);
        let (rating, tasks) = self.run_race(&candidate, &setup, plan).await?;
        let (ours, theirs) = self.results(&candidate, &setup)?;
        let (has_place, has_chance) = self.with_race(&setup, |race| {
            (race.frontier.admits(&rating), race.is_worth_starting(&theirs))
        });
        let leader = setup.leader.candidate_id;
        let (outcome, reason) = match () {
            () if candidate.is_seed() => (Outcome::Verified, None),
            () if tasks == 0 && has_chance => return Ok(()),
            () if fails_more(&ours, &theirs) => (
                Outcome::Unconfirmed,
                Some(format!("it failed on clearly more validation tasks than {leader}")),
            ),
            () if has_place => (Outcome::Verified, None),
            () => (Outcome::Cut, Some(format!("it lost its race against {leader}"))),
        };
        self.runner.announce(&candidate, Stage::Gate2, &ours);
        candidate.took_lead =
            has_place && reason.is_none() && rating.score > setup.leaders_rating.score;
        record.save_rating(candidate.candidate_id, rating)?;
        record.settle(candidate, outcome, reason)
    }

    /// The candidate's rating, and how many tasks that took.
    async fn run_race(
        self,
        candidate: &Candidate,
        setup: &RaceSetup,
        plan: &RacePlan,
    ) -> Result<(Metrics, usize)> {
        let next = || {
            let (ours, theirs) = self.results(candidate, setup)?;
            let spare = self.budget.gate2_task_runs(candidate)? - plan.held_back as f64;
            Result::<_>::Ok((
                self.with_race(setup, |race| race.next(&ours, &theirs, spare)),
                theirs,
            ))
        };
        loop {
            let count = match next()?.0 {
                RaceStep::Run(count) => count,
                RaceStep::Over { rating, tasks } => return Ok((rating, tasks)),
            };
            self.runner.score_on(&setup.leader, Stage::Gate2, &setup.tasks, &|| Ok(count)).await?;
            // It stays in one sandbox for as long as the leader has run the tasks already.
            let quota = || match next()? {
                (RaceStep::Run(more), theirs)
                    if setup.tasks[..more].iter().all(|it| theirs.has(&it.id)) =>
                {
                    Ok(more)
                }
                _ => Ok(count),
            };
            self.runner.score_on(candidate, Stage::Gate2, &setup.tasks, &quota).await?;
        }
    }

    /// A few tasks can reach `--target-score` by luck, so the leader then runs them all.
    pub async fn confirm_target(self) -> Result<()> {
        let record = self.runner.record;
        let Some(target) = record.manifest.options.target_score.filter(|_| record.is_race()) else {
            return Ok(());
        };
        let leader = record.leader()?;
        let measured =
            record.results(&leader, Split::Validation)?.metrics().or(leader.search.clone());
        if measured.is_some_and(|metrics| metrics.score >= target) {
            self.runner.score(&leader, Stage::Gate2).await?;
        }
        Ok(())
    }

    /// Spends what is left on the finalists. They are chosen once, so that a resumed finish ends alike.
    pub async fn finish(self) -> Result<()> {
        let CandidateRunner { record, evaluator } = self.runner;
        self.race_all(None).await?;
        let mut tasks = evaluator.domain.tasks.shuffled(Split::Validation);
        let finalists = match record.run.finalists()? {
            Some(finalists) => finalists,
            None => {
                let (mut entrants, mut task_runs) = (Vec::new(), f64::INFINITY);
                for candidate in record.contenders()? {
                    task_runs = task_runs.min(self.budget.gate2_task_runs(&candidate)?);
                    entrants.push((
                        candidate.candidate_id,
                        record.results(&candidate, Split::Validation)?,
                    ));
                }
                let chosen = choose_finalists(&entrants, &ids(&tasks), task_runs);
                record.run.save_finalists(Some(&chosen)).map(|()| chosen)?
            }
        };
        tasks.retain(|task| finalists.tasks.contains(&task.id));
        for id in finalists.candidates {
            let finalist = record.candidate(id)?;
            record.meter.events.stage(id, Stage::Gate2);
            let results =
                self.runner.score_on(&finalist, Stage::Gate2, &tasks, &|| Ok(usize::MAX)).await?;
            self.runner.announce(
                &finalist,
                Stage::Gate2,
                &results.on(finalists.tasks.iter().map(String::as_str)),
            );
        }
        Ok(())
    }

    fn set_up(self, candidate: &Candidate, plan: &RacePlan) -> Result<RaceSetup> {
        let CandidateRunner { record, evaluator } = self.runner;
        let (parent, leader) = (record.parent_of(candidate)?, record.leader()?);
        let (parents_rating, leaders_rating) = (record.rating(&parent)?, record.rating(&leader)?);
        let ours =
            record.results(candidate, Split::Search)?.on(plan.screen.iter().map(String::as_str));
        let read = |id: &str| plan.read.iter().any(|read| read == id);
        let mut start = RatedLead::of_screen(
            &ours,
            &record.results(&parent, Split::Search)?,
            &parents_rating,
            read,
        );
        if parent.candidate_id != leader.candidate_id {
            start.lead = start.lead.over_another(leaders_rating.score - parents_rating.score);
        }
        // Each race begins a task later than the last, or a leader's luck on the first few would count again and again.
        let mut tasks = evaluator.domain.tasks.shuffled(Split::Validation);
        let first = candidate.candidate_id.0 % tasks.len();
        tasks.rotate_left(first);
        let frontier =
            record.parents()?.iter().map(|member| record.rating(member)).collect::<Result<_>>()?;
        Ok(RaceSetup { leader, leaders_rating, frontier, start, tasks, price: plan.price })
    }

    fn with_race<T>(self, setup: &RaceSetup, work: impl FnOnce(&Race<'_>) -> T) -> T {
        let manifest = &self.runner.record.manifest;
        let frontier = &RatedFrontier {
            leader: &setup.leaders_rating,
            members: &setup.frontier,
            objectives: &manifest.objectives,
            constraints: &manifest.constraints,
        };
        work(&Race {
            order: &ids(&setup.tasks),
            start: setup.start.clone(),
            frontier,
            price: setup.price,
        })
    }

    /// The candidate's on validation, and the leader's.
    fn results(
        self,
        candidate: &Candidate,
        setup: &RaceSetup,
    ) -> Result<(TaskResults, TaskResults)> {
        let of = |candidate| self.runner.record.results(candidate, Split::Validation);
        Ok((of(candidate)?, of(&setup.leader)?))
    }
}

fn ids(tasks: &[Task]) -> Vec<String> {
    tasks.iter().map(|task| task.id.clone()).collect()
}
