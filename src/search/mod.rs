//! The search: the loop here, and a file for each stage.
//!
//! No stage keeps state in memory. Each reads the run's files, does what they
//! show to be missing, and writes the result, so resuming is running again.

mod adjudicate;
pub mod calibrate;
mod cast;
mod caveats;
mod check;
mod cut;
mod frozen;
mod gates;
pub mod held_out;
mod inherit;
mod leak;
mod operator;
mod plan;
pub mod proof;
mod propose;
mod recital;
mod record;
mod reserve;
mod review;
mod revision;
mod rig;
mod seeds;
mod setup;
pub mod survey;
mod trial;
mod vet;

pub use self::cast::{Cast, DEFAULT_BUDGET, cap};
use self::operator::Operator;
pub use self::propose::tries::{Mailbox, Try};
use self::propose::{Instructions, Proposer};
pub use self::rig::{Host, Rig};
pub use self::trial::{Entrant, Terms, Trial};
use crate::error::{Error, Result};
use crate::evaluate::Bench;
use crate::model::Model;
use crate::store::{Event, Iteration, Manifest, Outcome, Run, RunLock, Stopped, Summary};
use crate::web::Web;

pub struct Search {
    run: Run,
    manifest: Manifest,
    bench: Bench,
    proposer: Proposer,
    instructions: Instructions,
    /// For a proposer that is our own agent, unless `--no-web`.
    web: Option<Web>,
    reviewer: Option<Model>,
    adjudicator: Option<Model>,
    operator: Operator,
    _lock: RunLock,
}

/// Why a search ended, and the particulars.
type Ending = (Stopped, Option<String>);

impl Search {
    /// Searches until something ends it, and chooses a winner. However it
    /// ends, `summary.json` is brought up to date.
    pub async fn run(self) -> Result<Summary> {
        let ended = self.operator.attend(self.search_and_finish()).await;
        // Containers that were dropped in a hurry; the next start sweeps too.
        let _ = self.bench.sweep().await;
        self.conclude(ended)
    }

    async fn search_and_finish(&self) -> Result<Ending> {
        let searched = self.operator.within(self.manifest.settings.max_time, self.search()).await;
        let ending = match searched {
            Err(cap @ Error::Spent(_)) => (Stopped::Budget, Some(cap.to_string())),
            Err(Error::Halted) => (Stopped::Operator, None),
            other => other?,
        };
        self.bench.meter.brake.release();
        match self.verify_frontier().await {
            Ok(()) | Err(Error::Spent(_) | Error::Halted) => Ok(ending),
            Err(error) => Err(error),
        }
    }

    async fn search(&self) -> Result<Ending> {
        self.restore_scores().await?;
        self.score_seeds().await?;
        for number in 1..=self.manifest.settings.iterations {
            let plan = match self.run.iteration(number)? {
                Some(plan) if plan.finished => continue,
                Some(plan) => plan,
                None if self.target_is_reached()? => break,
                None => match self.plan(number)? {
                    Ok(plan) => plan,
                    Err(exhausted) => return Ok((Stopped::Iterations, Some(exhausted))),
                },
            };
            self.iterate(plan).await?;
        }
        // The operator may have overridden a block since the last gate 1.
        self.gate1().await?;
        Ok((if self.target_is_reached()? { Stopped::Target } else { Stopped::Iterations }, None))
    }

    async fn iterate(&self, mut plan: Iteration) -> Result<()> {
        let (iteration, of) = (plan.iteration, self.manifest.settings.iterations);
        self.emit(Event::Iteration { iteration, of });
        self.hold_back()?;
        match self.propose_check_and_review(&plan).await {
            Ok(()) => self.gate1().await?,
            // Proposals that are paid for are still scored, if they can be.
            Err(cap @ Error::Spent(_)) => return self.gate1().await.and(Err(cap)),
            Err(error) => return Err(error),
        }
        if let Some(pick) = self.adjudicate(&mut plan).await? {
            self.gate2(pick).await?;
        }
        self.record(plan)
    }

    /// An unconfirmed candidate leaves the frontier, which may let others onto it.
    async fn verify_frontier(&self) -> Result<()> {
        let mut tried = Vec::new();
        loop {
            let history = self.history()?;
            let frontier = history.frontier(&self.manifest.objectives);
            let mut waiting = frontier.iter().filter(|it| it.is(Outcome::Scored));
            let Some(next) = waiting.find(|it| !tried.contains(&it.candidate_id)) else {
                return Ok(());
            };
            tried.push(next.candidate_id);
            self.gate2(next.candidate_id).await?;
        }
    }

    fn target_is_reached(&self) -> Result<bool> {
        let best = self.standings()?.best_score();
        Ok(best.zip(self.manifest.settings.target_score).is_some_and(|(best, goal)| best >= goal))
    }
}
