//! `lessons.md`: what each hypothesis did, in a line, for every later proposer to read first.

use super::History;
use crate::text;
use crate::types::{Candidate, Outcome, ParentComparison};

/// Of older ones, only those that took the lead are kept.
const RECENT: usize = 30;
const MAX_LEN: usize = 200;

impl History {
    /// Of the candidates before `iteration`. Of validation it has only their verdicts.
    pub fn lessons(&self, iteration: usize) -> String {
        let is_lesson =
            |it: &&Candidate| !it.is_seed() && it.is_settled() && it.iteration < iteration;
        let all = Vec::from_iter(self.all().iter().filter(is_lesson));
        let (older, recent) = all.split_at(all.len().saturating_sub(RECENT));
        older.iter().filter(|it| it.took_lead).chain(recent).map(|it| lesson(it)).collect()
    }
}

fn lesson(candidate: &Candidate) -> String {
    let verdict = match (candidate.outcome(), &candidate.reason) {
        _ if candidate.took_lead => "TOOK THE LEAD".to_owned(),
        (Some(outcome), Some(reason)) => {
            format!("Rejected as {outcome}: {}", text::gist(reason, MAX_LEN))
        }
        (Some(Outcome::Verified), _) => "Held on other tasks, and did not take the lead".to_owned(),
        _ => "Not tried on other tasks".to_owned(),
    };
    let effect = candidate.versus_parent.map(|ParentComparison { tasks, wins, losses, score, tokens }| {
        format!(" Against its parent on {tasks} search tasks: won {wins}, lost {losses}, score {score:+.3}, tokens {tokens:+.0}.")
    });
    let hypothesis =
        candidate.proposal.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    format!(
        "- {}{}: \"{}\".{} {verdict}.\n",
        candidate.candidate_id,
        candidate.parent.map_or(String::new(), |parent| format!(", from {parent}")),
        text::headline(hypothesis, MAX_LEN).trim_end_matches('.'),
        effect.unwrap_or_default()
    )
}
