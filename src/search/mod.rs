//! The search: the loop here, and a file for each stage.
//!
//! An *iteration* plans a few proposals. The `pipeline` takes each through its proposer, the checks
//! and review. *Gate 1* scores those that pass on the search tasks, the *adjudicator* picks one of
//! them, and *gate 2* sees whether its result holds on the validation tasks. The *operator* is the
//! user, who may steer from another terminal. Where a cap binds, the gates are a `race`, and run only
//! the tasks that their decisions need.
//!
//! Each stage does what the run's files show to be missing, and writes the result, so resuming is
//! running again. The choices that need no files are pure functions, in `strategy/`.

mod adjudicate;
mod briefing;
mod budget;
mod calibrate;
mod caveats;
mod checks;
mod comparable;
mod draft;
mod estimate;
mod gate1;
mod gate2;
mod operator;
mod pipeline;
mod plan;
mod propose;
mod race;
mod record;
mod review;
mod runner;
mod seeds;
mod setup;
mod stages;
mod start;
mod strategy;

pub use self::calibrate::{Calibration, StoppedBy, calibration_obstacle};
pub use self::caveats::setup_caveats;
pub use self::comparable::refuse_changes;
pub use self::estimate::{cost_of_a_proposal, cost_of_a_task, means_of};
pub use self::propose::{FileRpc, TryRequest};
pub use self::record::RunRecord;
pub use self::runner::CandidateRunner;
use self::seeds::score_seeds;
pub use self::stages::Search;
use self::stages::Stages;
use crate::error::{Error, Result};
use crate::types::{Event, IterationPlan, StopReason, Summary};

/// Why a search ended, and the particulars.
type Ending = (StopReason, Option<String>);

impl Search {
    /// Searches until something ends it, and chooses a winner. However it
    /// ends, `summary.json` is brought up to date.
    pub async fn run(self) -> Result<Summary> {
        let stages = self.stages();
        let ended = stages.operator.attend(search_and_finish(&stages)).await;
        // Containers that were dropped in a hurry; the next start sweeps too.
        let _ = stages.runner.evaluator.sweep().await;
        stages.record.conclude(ended)
    }
}

async fn search_and_finish(stages: &Stages<'_>) -> Result<Ending> {
    let max_time = stages.record.manifest.options.max_time;
    let ending = match stages.operator.within(max_time, search(stages)).await {
        Err(cap @ Error::Spent(_)) => (StopReason::Budget, Some(cap.to_string())),
        Err(Error::Halted) => (StopReason::Operator, None),
        other => other?,
    };
    stages.record.meter.control.release();
    let finished = match stages.record.is_race() {
        true => stages.race.finish().await,
        false => stages.gate2.verify_frontier().await,
    };
    match finished {
        Ok(()) | Err(Error::Spent(_) | Error::Halted) => Ok(ending),
        Err(error) => Err(error),
    }
}

async fn search(stages: &Stages<'_>) -> Result<Ending> {
    let Stages { record, runner, planner, gate1, gate2, race, .. } = stages;
    let options = &record.manifest.options;
    runner.restore_scores().await?;
    score_seeds(*runner, gate2, (!options.no_cuts || record.is_race()).then_some(*race)).await?;
    let mut exhausted = None;
    for number in 1..=options.iterations.unwrap_or(usize::MAX) {
        let plan = match record.run.iteration(number)? {
            Some(plan) if plan.finished => continue,
            Some(plan) => plan,
            None if has_reached_target(stages).await? => break,
            None => match planner.plan(number)? {
                Ok(plan) => plan,
                Err(why) => {
                    exhausted = Some(why);
                    break;
                }
            },
        };
        iterate(stages, plan).await?;
    }
    // The operator may have overridden a block since the last gate 1.
    gate1.score_cleared().await?;
    Ok(match has_reached_target(stages).await? {
        true => (StopReason::Target, None),
        false => (StopReason::Iterations, exhausted),
    })
}

async fn has_reached_target(stages: &Stages<'_>) -> Result<bool> {
    stages.race.confirm_target().await?;
    stages.record.has_reached_target()
}

async fn iterate(stages: &Stages<'_>, mut plan: IterationPlan) -> Result<()> {
    let Stages { record, budget, pipeline, gate1, adjudicator, gate2, race, .. } = stages;
    record.emit(Event::Iteration {
        iteration: plan.iteration,
        of: record.manifest.options.iterations,
    });
    budget.hold_back()?;
    match pipeline.run(&plan).await {
        Ok(()) => gate1.score_cleared().await?,
        // Proposals that are paid for are still scored, if they can be.
        Err(cap @ Error::Spent(_)) => return gate1.score_cleared().await.and(Err(cap)),
        Err(error) => return Err(error),
    }
    match adjudicator.pick(&mut plan).await? {
        pick if plan.race.is_some() => race.race_all(pick).await?,
        Some(pick) => gate2.verify(pick).await?,
        None => {}
    }
    record.finish_iteration(plan)
}
