//! The first thing on the page: did it work?

use serde::Serialize;

use super::ReportAudience;
use crate::results::{Claim, ClaimBasis, RunProgress, RunState, Significance};
use crate::text;
use crate::types::{CandidateId, Difference, Gain, Stage, StopReason, Summary};

const MAX_REASON_LEN: usize = 400;

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum VerdictTone {
    Gain,
    Level,
    Loss,
    /// Nothing can be claimed yet.
    Open,
}

#[derive(Debug, Serialize)]
pub struct ReportVerdict {
    tone: VerdictTone,
    pub sentence: String,
    /// How to read the sentence, or what to do next.
    advice: String,
    /// Set if the run did not come to its planned end.
    interruption: Option<String>,
}

impl ReportVerdict {
    pub fn of(summary: &Summary, progress: &RunProgress, audience: ReportAudience) -> Self {
        let (tone, sentence, advice) = match Claim::of(summary) {
            Some(claim) => word(summary, progress, claim),
            None => (
                VerdictTone::Open,
                "There is no result: no seed has been scored in full.".to_owned(),
                "A winner needs a score on every search and validation task.".to_owned(),
            ),
        };
        Self {
            tone,
            sentence,
            advice,
            interruption: interruption(&summary.run, progress, audience),
        }
    }
}

fn word(
    summary: &Summary,
    progress: &RunProgress,
    Claim { winner, baseline, evidence }: Claim<'_>,
) -> (VerdictTone, String, String) {
    let is_live = progress.state == RunState::Running;
    let tried = summary
        .candidates
        .iter()
        .filter(|standing| standing.iteration > 0 && standing.outcome.is_some());
    let validation = |id| {
        let standing = summary.candidates.iter().find(|standing| standing.candidate_id == id);
        // Until a race has finished, its figures are of different tasks.
        let standing = standing.filter(|standing| !standing.raced || !is_live);
        standing?.validation.as_ref().map(|metrics| (metrics.score, metrics.tasks))
    };
    let scores = match validation(winner).zip(validation(baseline)) {
        Some(((ours, tasks), (theirs, their_tasks))) if tasks == their_tasks => {
            Some((ours, theirs))
        }
        _ => None,
    };
    match (tried.count(), evidence) {
        (0, ClaimBasis::SeedWins) => (
            VerdictTone::Open,
            "No gain yet: only seeds have been scored.".to_owned(),
            match scores {
                Some((_, theirs)) => format!("The one to beat is {baseline}, with {theirs:.3} on validation."),
                None => format!("The one to beat is {baseline}."),
            },
        ),
        (tried, ClaimBasis::SeedWins) => (
            if is_live { VerdictTone::Open } else { VerdictTone::Level },
            "No gain: no candidate beat the seed on validation.".to_owned(),
            format!(
                "After {}, the harness to ship is still the seed, {baseline}.",
                text::count(tried, "candidate")
            ),
        ),
        (_, ClaimBasis::Tested(gain, significance)) => tested(gain, significance, winner, baseline),
        (_, ClaimBasis::SingleProblem) => (
            VerdictTone::Open,
            scores.map_or(format!("{winner} is ahead."), |(ours, theirs)| {
                format!("{winner} scores {ours:.4}, where the seed scores {theirs:.4}.")
            }),
            "A single problem has no test, so no interval applies.".to_owned(),
        ),
        (_, ClaimBasis::Untested) => (
            VerdictTone::Open,
            format!("{winner} is ahead, but has not been tested yet."),
            format!(
                "{} {}",
                scores.map_or("Its lead rests on a few validation tasks so far.".to_owned(), |(ours, theirs)| {
                    format!(
                        "It has {ours:.3} on validation to the seed's {theirs:.3}, but it was chosen by that \
                         score, which flatters it."
                    )
                }),
                match is_live {
                    true => "The test follows the search.".to_owned(),
                    false => format!("`metaharness test {}` measures the gain.", summary.run),
                }
            ),
        ),
    }
}

fn tested(
    gain: &Gain,
    significance: Significance,
    winner: CandidateId,
    baseline: CandidateId,
) -> (VerdictTone, String, String) {
    let Difference { delta, low, high } = gain.score;
    let interval =
        low.zip(high).map(|(low, high)| format!(" (95% interval {low:+.3} to {high:+.3})"));
    let measured =
        format!("on {}{}", text::count(gain.tasks, "held-out task"), interval.unwrap_or_default());
    let level = format!(
        "Not statistically significant: {winner} differs from the seed by {delta:+.3} {measured}."
    );
    match significance {
        Significance::Better => (
            VerdictTone::Gain,
            format!("{winner} beats the seed by {delta:.3} {measured}."),
            format!(
                "The interval is above zero, so the gain over {baseline} is statistically significant."
            ),
        ),
        Significance::Worse => (
            VerdictTone::Loss,
            format!("No gain: {winner} trails the seed by {:.3} {measured}.", -delta),
            format!("The interval is below zero: on score, {baseline} is the better harness."),
        ),
        Significance::NotSignificant => (
            VerdictTone::Level,
            level,
            format!("The interval includes zero, so its difference from {baseline} may be luck."),
        ),
        Significance::NoInterval => (
            VerdictTone::Level,
            level,
            "The test tasks are all of one group, so there is no interval.".to_owned(),
        ),
    }
}

fn interruption(run: &str, progress: &RunProgress, audience: ReportAudience) -> Option<String> {
    let resume = format!("`metaharness optimize --resume {run}` continues it.");
    let reason = progress.reason.as_deref().unwrap_or("no cause was recorded");
    let is_sealed = audience == ReportAudience::Anyone
        && matches!(progress.last_stage, Some(Stage::Gate2 | Stage::Test));
    Some(match progress.stopped {
        None if progress.state == RunState::Running => format!(
            "This run was still going when the page was written, after {}. Reload for the latest.",
            text::count(progress.iterations, "iteration")
        ),
        None => format!("This run was killed before it finished. {resume}"),
        // A provider's or an evaluator's error may quote the task that it failed on.
        Some(StopReason::Fault) if is_sealed => format!(
            "A fault stopped this run while it scored held-out tasks. Its message may quote one, so \
             it is only in `summary.json`. {resume}"
        ),
        Some(StopReason::Fault) => format!(
            "A fault stopped this run: {}. No score was affected. {resume}",
            text::gist(reason, MAX_REASON_LEN).trim_end_matches('.')
        ),
        Some(StopReason::Budget) => format!("The search ended early: {reason}."),
        Some(StopReason::Operator) => format!("The operator stopped this run. {resume}"),
        Some(_) => return None,
    })
}
