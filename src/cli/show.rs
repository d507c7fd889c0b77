//! `show`: all that is known of one candidate, or of its work on one task.

use super::exit::Exit;
use super::flags::RunFlag;
use super::output::Output;
use super::table::{Table, TableCell};
use crate::error::Result;
use crate::evaluate::trajectory::{self, TraceSection};
use crate::ops::{self, CandidateName, CandidateView, TaskTrace};
use crate::runtime::AppContext;
use crate::text;
use crate::types::{Metrics, Review, Split};

#[derive(clap::Args)]
pub struct ShowArgs {
    /// candidate-4, 4, `winner` or `baseline`
    candidate: CandidateName,
    /// Show its trace of this search task: prompts, replies, answer and expected answer
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    task: Option<String>,
    #[command(flatten)]
    run: RunFlag,
}

pub fn run(args: ShowArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let (project, run) = (&context.project, args.run.get());
    match &args.task {
        None => output.print(&ops::show_candidate(project, run, args.candidate)?, render),
        Some(task) => {
            output.print(&ops::show_task(project, run, args.candidate, task)?, render_trace)
        }
    }
}

fn render(shown: &CandidateView) -> String {
    let candidate = &shown.candidate;
    let outcome =
        candidate.outcome().map_or("unfinished".to_owned(), |outcome| outcome.to_string());
    let origin = candidate.parent.map_or("a seed".to_owned(), |parent| {
        format!("iteration {}, from {parent}", candidate.iteration)
    });
    let mut parts = vec![format!("{}: {outcome} ({origin})", candidate.candidate_id)];
    parts.extend(candidate.reason.as_ref().map(|reason| block("Why", reason)));
    parts.extend(metrics(shown));
    if !candidate.proposal.is_empty() {
        parts.push(block(
            if candidate.is_seed() { "Origin" } else { "Hypothesis" },
            &candidate.proposal,
        ));
    }
    if !candidate.knobs.is_empty() {
        let knobs = candidate.knobs.iter().map(|knob| format!("{} = {}", knob.name, knob.value));
        parts.push(block("Knobs", &knobs.collect::<Vec<_>>().join("\n")));
    }
    let returns = candidate.returns.iter();
    parts
        .extend(returns.map(|back| block(&format!("Sent back as {}", back.outcome), &back.reason)));
    parts.extend(candidate.review.as_ref().map(review));
    let adjudication = shown.adjudication.as_ref().filter(|_| candidate.search.is_some());
    parts.extend(adjudication.map(|ruling| {
        block(&format!("Its iteration sent {} to validation", ruling.pick), &ruling.reason)
    }));
    parts.push(format!("Files: {}", shown.path.display()));
    parts.join("\n\n")
}

fn metrics(shown: &CandidateView) -> Option<String> {
    let splits = [
        (Split::Search, &shown.candidate.search),
        (Split::Validation, &shown.validation),
        (Split::Test, &shown.test),
    ];
    let scored: Vec<_> =
        splits.into_iter().filter_map(|(split, scores)| Some((split, scores.as_ref()?))).collect();
    let mut names = vec!["tokens", "dollars", "seconds"];
    names.extend(scored.first()?.1.custom.keys().map(String::as_str));
    let row = |&(split, metrics): &(Split, &Metrics)| {
        let mut cells = vec![
            TableCell::name(split),
            TableCell::count(metrics.tasks),
            TableCell::count(metrics.failures),
        ];
        cells.extend(
            [Some(metrics.score), metrics.score_error]
                .map(|value| TableCell::figure("score", value)),
        );
        cells.extend(names.iter().map(|name| TableCell::figure(name, metrics.get(name))));
        cells
    };
    let header = [&["split", "tasks", "failed", "score", "error"], &names[..]].concat();
    Some(Table::new(&header, scored.iter().map(row)).aligned())
}

fn review(review: &Review) -> String {
    let verdict = match (review.passed, review.overridden) {
        (true, _) => "passed",
        (false, true) => "blocked, and overridden by the operator",
        (false, false) => "blocked",
    };
    let mut lines: Vec<_> = review.blockers.iter().map(ToString::to_string).collect();
    lines.extend(
        review
            .dismissed
            .iter()
            .map(|blocker| format!("dismissed, as its quote is not there: {blocker}")),
    );
    lines.extend(review.crashes.iter().map(|crash| {
        format!("fails on the probe {}: {}", crash.input, text::gist(&crash.error, 200))
    }));
    lines.push(review.notes.clone());
    block(&format!("Review: {verdict}"), &lines.join("\n"))
}

fn render_trace(TaskTrace { result, trace }: &TaskTrace) -> String {
    let (calls, tokens) = (result.usage.calls as usize, result.usage.tokens as usize);
    let mut parts = vec![
        format!(
            "Task {}: score {:.3}, {}, {}",
            text::squeeze(&result.id),
            result.score,
            text::count(calls, "call"),
            text::count(tokens, "token")
        ),
        block("input", &text::of_value(&result.input)),
    ];
    parts.extend(
        trajectory::of_trace(trace).iter().map(|TraceSection { label, text }| block(label, text)),
    );
    parts.push(match &result.failure {
        Some(failure) => block("failure", &failure.message),
        None => block("answer", &text::of_value(&result.answer)),
    });
    parts.push(block("expected", &text::of_value(&result.expected)));
    parts.extend(result.feedback.as_ref().map(|feedback| block("feedback", feedback)));
    parts.join("\n\n")
}

/// Others' text is indented, so that it cannot pass for a heading of ours.
fn block(heading: &str, body: &str) -> String {
    let lines = body
        .trim_end()
        .lines()
        .map(|line| format!("\n    {line}").trim_end_matches(' ').to_owned());
    heading.to_owned() + &lines.collect::<String>()
}
