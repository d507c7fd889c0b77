//! The first thing on the page: did it work?

use serde::Serialize;

use super::Audience;
use crate::history::{Course, State};
use crate::store::{CandidateId, Difference, Gain, Stage, Stopped, Summary};
use crate::text;

const LONGEST_REASON: usize = 400;

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Gain,
    Level,
    Loss,
    /// Nothing can be claimed yet.
    Open,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    tone: Tone,
    pub sentence: String,
    /// How to read the sentence, or what to do next.
    advice: String,
    /// Set if the run did not come to its planned end.
    interruption: Option<String>,
}

impl Verdict {
    pub fn of(summary: &Summary, course: &Course, audience: Audience) -> Self {
        let (tone, sentence, advice) = match summary.winner.zip(summary.baseline) {
            Some((winner, baseline)) => judge(summary, course, winner, baseline),
            None => (
                Tone::Open,
                "There is no result: no seed has been scored in full.".to_owned(),
                "A winner needs a score on every search and validation task.".to_owned(),
            ),
        };
        Self { tone, sentence, advice, interruption: interruption(&summary.run, course, audience) }
    }
}

fn judge(
    summary: &Summary,
    course: &Course,
    winner: CandidateId,
    baseline: CandidateId,
) -> (Tone, String, String) {
    let is_live = course.state == State::Running;
    let tried = summary.candidates.iter().filter(|it| it.iteration > 0 && it.outcome.is_some());
    let validation = |id| {
        let standing = summary.candidates.iter().find(|it| it.candidate_id == id);
        standing.and_then(|it| it.validation.as_ref()).map_or(0.0, |figures| figures.score)
    };
    let (ours, theirs) = (validation(winner), validation(baseline));
    match (tried.count(), &summary.gain) {
        (0, _) if winner == baseline => (
            Tone::Open,
            "No gain was shown: only seeds have been scored.".to_owned(),
            format!("The one to beat is {baseline}, with {theirs:.3} on validation."),
        ),
        (tried, _) if winner == baseline => (
            if is_live { Tone::Open } else { Tone::Level },
            "No gain was shown: no candidate beat the seed on validation.".to_owned(),
            format!(
                "After {}, the harness to ship is still the seed, {baseline}.",
                text::count(tried, "candidate")
            ),
        ),
        (_, Some(gain)) => tested(gain, winner, baseline),
        (_, None) if summary.test_tasks == 0 => (
            Tone::Open,
            format!("{winner} scores {ours:.4}, where the seed scores {theirs:.4}."),
            "A single problem has no test, so no interval applies.".to_owned(),
        ),
        (_, None) => (
            Tone::Open,
            format!("No gain is shown yet: {winner} is ahead, but has not been tested."),
            format!(
                "It has {ours:.3} on validation to the seed's {theirs:.3}, but it was chosen by that \
                 score, which flatters it. {}",
                match is_live {
                    true => "The test follows the search.".to_owned(),
                    false => format!("`metaharness test {}` measures the gain.", summary.run),
                }
            ),
        ),
    }
}

fn tested(gain: &Gain, winner: CandidateId, baseline: CandidateId) -> (Tone, String, String) {
    let Difference { delta, low, high } = gain.score;
    let tasks = text::count(gain.tasks, "held-out task");
    let Some((low, high)) = low.zip(high) else {
        return (
            Tone::Level,
            format!("No gain was shown: {winner} differs from the seed by {delta:+.3} on {tasks}."),
            "The test tasks are all of one group, so there is no interval.".to_owned(),
        );
    };
    let measured = format!("on {tasks} (95% interval {low:+.3} to {high:+.3})");
    if gain.shown {
        (
            Tone::Gain,
            format!("{winner} beats the seed by {delta:.3} {measured}."),
            format!("The interval is above zero, so the gain over {baseline} is shown."),
        )
    } else if high < 0.0 {
        (
            Tone::Loss,
            format!("No gain was shown: {winner} trails the seed by {:.3} {measured}.", -delta),
            format!("The interval is below zero: on score, {baseline} is the better harness."),
        )
    } else {
        (
            Tone::Level,
            format!("No gain was shown: {winner} differs from the seed by {delta:+.3} {measured}."),
            format!("The interval includes zero, so its difference from {baseline} may be luck."),
        )
    }
}

fn interruption(run: &str, course: &Course, audience: Audience) -> Option<String> {
    let resume = format!("`metaharness optimize --resume {run}` continues it.");
    let reason = course.reason.as_deref().unwrap_or("no cause was recorded");
    let is_sealed = audience == Audience::Anyone
        && matches!(course.last_stage, Some(Stage::Gate2 | Stage::Test));
    Some(match course.stopped {
        None if course.state == State::Running => format!(
            "This run was still going when the page was written, after {}. Reload for the latest.",
            text::count(course.iterations, "iteration")
        ),
        None => format!("This run was killed before it finished. {resume}"),
        // A provider's or an evaluator's error may quote the task that it failed on.
        Some(Stopped::Fault) if is_sealed => format!(
            "A fault stopped this run while it scored held-out tasks. Its message may quote one, so \
             it is only in `summary.json`. {resume}"
        ),
        Some(Stopped::Fault) => format!(
            "A fault stopped this run: {}. No score was affected. {resume}",
            text::gist(reason, LONGEST_REASON).trim_end_matches('.')
        ),
        Some(Stopped::Budget) => format!("The search ended early: {reason}."),
        Some(Stopped::Operator) => format!("The operator stopped this run. {resume}"),
        Some(_) => return None,
    })
}
