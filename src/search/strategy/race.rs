//! Gate 2 as a race: a candidate against the leader, task by task, while more tasks are worth their price.
//!
//! A candidate's *rating* is its figures on one scale for the whole run: its rival's rating, plus the
//! difference between the two on the tasks that both ran. Ratings rank candidates that share few tasks.
//!
//! Tasks run in a fixed order and are judged at fixed counts, so a resumed race ends alike.

use super::cut::MIN_SAVING;
use super::pace::BATCH;
use crate::stats::LeadBelief;
use crate::stats::interval::ROUNDING;
use crate::types::{COST_NAMES, Constraint, Metrics, Objectives, TaskResults};

/// A candidate's lead over a rival, and the rating that follows from it.
#[derive(Debug, Clone)]
pub struct RatedLead {
    pub lead: LeadBelief,
    pub rating: Metrics,
}

/// What a candidate must beat to be of use.
pub struct RatedFrontier<'a> {
    pub leader: &'a Metrics,
    /// The leader too.
    pub members: &'a [Metrics],
    pub objectives: &'a Objectives,
    pub constraints: &'a [Constraint],
}

pub struct Race<'a> {
    /// The ids of the validation tasks, in the order that they run.
    pub order: &'a [String],
    /// From gate 1, over the leader.
    pub start: RatedLead,
    pub frontier: &'a RatedFrontier<'a>,
    pub price: f64,
}

pub enum RaceStep {
    /// Both are to have run this many of the tasks.
    Run(usize),
    Over {
        rating: Metrics,
        tasks: usize,
    },
}

impl RatedLead {
    /// Over its parent. A proposer may have fitted the tasks that it `read`, so those count only against it.
    pub fn of_screen(
        ours: &TaskResults,
        parent: &TaskResults,
        parents_rating: &Metrics,
        read: impl Fn(&str) -> bool,
    ) -> Self {
        let of = |was_read| {
            let pairs = ours.pairs(parent).filter(|(task, _)| read(&task.id) == was_read);
            Vec::from_iter(pairs.map(|(ours, theirs)| ours.score - theirs.score))
        };
        let lost_on_read =
            Some(of(true)).filter(|differences| differences.iter().sum::<f64>() < 0.0);
        let lead = LeadBelief::UNTRIED.after(of(false)).after(lost_on_read.unwrap_or_default());
        Self { lead, rating: rate(parents_rating, lead, ours, parent) }
    }
}

/// `rivals_rating`, moved by how the two differ on the tasks that both ran.
fn rate(
    rivals_rating: &Metrics,
    lead: LeadBelief,
    ours: &TaskResults,
    rival: &TaskResults,
) -> Metrics {
    let paired = ours.also_in(rival).metrics().zip(rival.also_in(ours).metrics());
    let (ours, theirs) = paired.unwrap_or_else(|| (rivals_rating.clone(), rivals_rating.clone()));
    let moved = |name: &str| {
        let shift = rivals_rating.get(name).zip(theirs.get(name)).map(|(rated, seen)| rated - seen);
        Some(ours.get(name)? + shift.unwrap_or(0.0))
    };
    let cost = |name| moved(name).map(|cost| cost.max(0.0));
    Metrics {
        score: rivals_rating.score + lead.mean,
        score_error: Some(lead.standard_error()),
        tokens: cost("tokens").unwrap_or_default(),
        dollars: cost("dollars"),
        seconds: cost("seconds").unwrap_or_default(),
        custom: ours.custom.keys().filter_map(|name| Some((name.clone(), moved(name)?))).collect(),
        ..ours.clone()
    }
}

impl RatedFrontier<'_> {
    /// The score that would put a candidate with these other figures on the frontier.
    fn bar(&self, ours: &Metrics) -> f64 {
        match (self.keeps_constraints(ours), self.keeps_constraints(self.leader)) {
            (true, false) => f64::NEG_INFINITY,
            (false, true) => f64::INFINITY,
            _ => (self.members.iter().filter(|theirs| !self.is_better_besides(ours, theirs)))
                .fold(f64::NEG_INFINITY, |bar, theirs| bar.max(theirs.score)),
        }
    }

    pub fn admits(&self, ours: &Metrics) -> bool {
        ours.score > self.bar(ours) + ROUNDING && !ours.mostly_failed()
    }

    fn keeps_constraints(&self, metrics: &Metrics) -> bool {
        self.constraints.iter().all(|constraint| constraint.is_met(metrics))
    }

    /// On any objective but the score.
    fn is_better_besides(&self, ours: &Metrics, theirs: &Metrics) -> bool {
        self.objectives.iter().filter(|(name, _)| *name != "score").any(|(name, direction)| {
            let [ours, theirs] = [ours, theirs].map(|metrics| direction.merit(metrics.get(name)));
            let least =
                if COST_NAMES.contains(&name.as_str()) { MIN_SAVING * theirs.abs() } else { 0.0 };
            ours > theirs + least + ROUNDING
        })
    }
}

impl Race<'_> {
    /// `spare` is the task runs that it may still take.
    pub fn next(&self, ours: &TaskResults, leader: &TaskResults, spare: f64) -> RaceStep {
        let (mut tasks, mut so_far) = (0, self.start.clone());
        while self.goes_on(&so_far, tasks, leader) {
            let count = (tasks + BATCH.max(tasks / 4)).min(self.order.len());
            let ids = || self.order[..count].iter().map(String::as_str);
            let (ours, leader) = (ours.on(ids()), leader.on(ids()));
            match 2 * count - ours.tasks().len() - leader.tasks().len() {
                0 => {}
                missing if missing as f64 <= spare => return RaceStep::Run(count),
                _ => break,
            }
            let lead = self
                .start
                .lead
                .after(ours.pairs(&leader).map(|(ours, theirs)| ours.score - theirs.score));
            (tasks, so_far) = (
                count,
                RatedLead { lead, rating: rate(self.frontier.leader, lead, &ours, &leader) },
            );
        }
        RaceStep::Over { rating: so_far.rating, tasks }
    }

    /// Whether gate 1 leaves it a chance that is worth a first batch.
    pub fn is_worth_starting(&self, leader: &TaskResults) -> bool {
        self.goes_on(&self.start, 0, leader)
    }

    fn goes_on(&self, so_far: &RatedLead, tasks: usize, leader: &TaskResults) -> bool {
        let RatedLead { lead, rating } = so_far;
        // To take the lead, and to take any place on the frontier.
        let place = self.frontier.bar(rating) - self.frontier.leader.score;
        let bars = [place.max(0.0), place];
        let mut task_runs = 0;
        let mut is_worth = |(id, more): (&String, usize)| {
            task_runs += if leader.has(id) { 1 } else { 2 };
            bars.iter().any(|&bar| lead.worth_of(more, bar) >= self.price * f64::from(task_runs))
        };
        let is_due = tasks == 0 && self.frontier.admits(rating);
        is_due || self.order[tasks..].iter().zip(1..).any(&mut is_worth)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::types::ObjectiveDirection::{Max, Min};

    /// Right on `right` tasks in ten.
    fn results(right: usize, tokens: u64) -> TaskResults {
        let task = |n: usize| {
            let line = json!({
                "id": format!("{n:03}"), "group": n.to_string(), "score": f64::from(u8::from(n * 7 % 10 < right)),
                "answer": 0, "expected": 0, "input": 0, "calls": 1, "tokens": tokens, "seconds": 0,
            });
            serde_json::from_value(line).unwrap()
        };
        TaskResults::new((0..100).map(task).collect())
    }

    /// Against a leader that is right half the time at 100 tokens: the tasks taken, and whether it is admitted.
    fn race(right: usize, tokens: u64, price: f64) -> (usize, bool) {
        let (ours, leader) = (results(right, tokens), results(5, 100));
        let (members, objectives) =
            ([leader.metrics().unwrap()], [("score".into(), Max), ("tokens".into(), Min)].into());
        let frontier = RatedFrontier {
            leader: &members[0],
            members: &members,
            objectives: &objectives,
            constraints: &[],
        };
        let order = Vec::from_iter(leader.tasks().iter().map(|task| task.id.clone()));
        let start = RatedLead::of_screen(&ours.on(["000"]), &leader, &members[0], |_| false);
        match (Race { order: &order, start, frontier: &frontier, price }).next(&ours, &leader, 0.0)
        {
            RaceStep::Over { rating, tasks } => (tasks, frontier.admits(&rating)),
            RaceStep::Run(_) => panic!("every task has been run"),
        }
    }

    #[test]
    fn a_clear_race_ends_early_and_a_close_or_cheap_one_goes_on() {
        let [(worse, is_kept), (better, is_taken), (tied, is_new)] =
            [1, 9, 5].map(|right| race(right, 100, 0.002));
        assert_eq!([is_kept, is_taken, is_new], [false, true, false]);
        assert!(worse <= 10 && better <= 10 && tied > 20, "{worse} {better} {tied}");
        assert_eq!(race(1, 100, 0.0), (100, false));
    }

    #[test]
    fn a_worse_candidate_is_admitted_if_it_is_clearly_cheaper() {
        assert_eq!([50, 98].map(|tokens| race(3, tokens, 0.002).1), [true, false]);
    }
}
