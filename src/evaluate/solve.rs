//! Gives one task to a harness: its seed, its allowance and, if it has one, its environment.

use super::Bench;
use super::attempt::{Allowance, Attempt, Attempted};
use super::protocol::Order;
use super::session::Session;
use super::trace::Step;
use super::workshop::Workplace;
use crate::domain::Task;
use crate::error::Result;
use crate::hash;
use crate::model::Origin;

impl Bench {
    pub(super) async fn attempt(
        &self,
        session: &Session,
        task: &Task,
        origin: Origin<'_>,
    ) -> Result<Attempted> {
        let (limits, sandbox) = (&self.domain.config.limits, &self.domain.config.sandbox);
        let (workplace, time) = match self.workshop.as_ref().zip(task.environment.as_ref()) {
            Some((workshop, folder)) => {
                (Some(workshop.begin(folder).await?), workshop.time_for(folder))
            }
            None => (None, sandbox.task_timeout),
        };
        let allowance = Allowance {
            time,
            calls: limits.calls_per_task,
            tokens: limits.tokens_per_task,
            dollars: limits.dollars_per_task,
        };
        // Seeded by the input, since an id may give the answer away. A single
        // problem has no input, and its rerun must not repeat its luck.
        let basis =
            if task.input.is_null() { origin.task.to_owned() } else { task.input.to_string() };
        let seed = (hash::to_number(&basis) as u32).wrapping_add(task.round as u32);
        let channel = session.channel();
        channel.send(&Order::Solve { task: channel.task, input: &task.input, seed });
        let attempt = Attempt::new(self, origin, allowance).at(workplace.as_ref());
        let mut attempted = attempt.serve(channel).await?;
        if let Some(workplace) = workplace {
            collect(workplace, &mut attempted).await;
        }
        Ok(attempted)
    }
}

async fn collect(workplace: Workplace<'_>, attempted: &mut Attempted) {
    match workplace.close().await {
        Ok(Ok(work)) => {
            attempted.trace.push(Step::Diff { text: work.diff.clone() });
            attempted.work = Some(work);
        }
        Ok(Err(failure)) => {
            attempted.ending = attempted.ending.take().map(|it| it.and(Err(failure)))
        }
        Err(_) => attempted.ending = None,
    }
}
