//! `show`: all that is known of one candidate, or of its work on one task.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::Exit;
use super::output::Output;
use super::pick::{InRun, Pick};
use super::sheet::{Cell, Sheet};
use crate::error::{Error, Result};
use crate::history::passages::{self, Passage};
use crate::store::{Adjudication, Candidate, Figures, Review, Run, Split, TaskResult};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// candidate-4, 4, `winner` or `baseline`
    candidate: Pick,
    /// Show its trace of this search task: prompts, replies, answer and expected answer
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    task: Option<String>,
    #[command(flatten)]
    run: InRun,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    candidate: &'a Candidate,
    validation: Option<Figures>,
    test: Option<Figures>,
    /// Of its iteration.
    adjudication: Option<Adjudication>,
    path: PathBuf,
}

#[derive(Serialize)]
struct Traced<'a> {
    #[serde(flatten)]
    result: &'a TaskResult,
    trace: Vec<Value>,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let (run, archive) = args.run.open()?;
    let candidate = archive.get(args.candidate.resolve(&run, &archive)?)?;
    let Some(task) = args.task else { return output.print(&gather(&run, candidate)?, render) };
    let (id, results) = (candidate.candidate_id, archive.results(candidate)?);
    let result = results.tasks().iter().find(|result| result.id == task).ok_or_else(|| {
        Error::Input(match results.tasks().first() {
            Some(first) => format!(
                "{id} ran no search task `{task}`; its first is `{}`, and `metaharness failures {id}` \
                 lists those that it missed",
                first.id
            ),
            None => format!("{id} has been scored on no task; leave out --task to see why"),
        })
    })?;
    let trace = passages::entries(&run.results_folder(candidate, Split::Search).trace_path(&task))?;
    output.print(&Traced { result, trace }, render_trace)
}

fn gather<'a>(run: &Run, candidate: &'a Candidate) -> Result<Shown<'a>> {
    let manifest = run.manifest()?;
    let complete = |split| {
        let figures = run.results_folder(candidate, split).results()?.figures();
        Ok(figures.filter(|figures| figures.tasks == manifest.size(split)))
    };
    Ok(Shown {
        candidate,
        validation: complete(Split::Validation)?,
        test: complete(Split::Test)?,
        adjudication: run.iteration(candidate.iteration)?.and_then(|plan| plan.adjudication),
        path: run.candidate_path(candidate),
    })
}

fn render(shown: &Shown) -> String {
    let it = shown.candidate;
    let outcome = it.outcome.map_or("unfinished".to_owned(), |outcome| outcome.to_string());
    let origin = it
        .parent
        .map_or("a seed".to_owned(), |parent| format!("iteration {}, from {parent}", it.iteration));
    let mut parts = vec![format!("{}: {outcome} ({origin})", it.candidate_id)];
    parts.extend(it.reason.as_ref().map(|reason| block("Why", reason)));
    parts.extend(figures(shown));
    if !it.proposal.is_empty() {
        parts.push(block(if it.is_seed() { "Origin" } else { "Hypothesis" }, &it.proposal));
    }
    if !it.knobs.is_empty() {
        let knobs = it.knobs.iter().map(|knob| format!("{} = {}", knob.name, knob.value));
        parts.push(block("Knobs", &knobs.collect::<Vec<_>>().join("\n")));
    }
    let returns = it.returns.iter();
    parts
        .extend(returns.map(|back| block(&format!("Sent back as {}", back.outcome), &back.reason)));
    parts.extend(it.review.as_ref().map(review));
    let adjudication = shown.adjudication.as_ref().filter(|_| it.search.is_some());
    parts.extend(adjudication.map(|ruling| {
        block(&format!("Its iteration sent {} to gate 2", ruling.pick), &ruling.reason)
    }));
    parts.push(format!("Files: {}", shown.path.display()));
    parts.join("\n\n")
}

fn figures(shown: &Shown) -> Option<String> {
    let splits = [
        (Split::Search, &shown.candidate.search),
        (Split::Validation, &shown.validation),
        (Split::Test, &shown.test),
    ];
    let scored: Vec<_> =
        splits.into_iter().filter_map(|(split, it)| Some((split, it.as_ref()?))).collect();
    let mut names = vec!["tokens", "dollars", "seconds"];
    names.extend(scored.first()?.1.metrics.keys().map(String::as_str));
    let row = |&(split, it): &(Split, &Figures)| {
        let mut cells = vec![Cell::name(split), Cell::count(it.tasks), Cell::count(it.failures)];
        cells.extend([Some(it.score), it.score_error].map(|value| Cell::figure("score", value)));
        cells.extend(names.iter().map(|name| Cell::figure(name, it.get(name))));
        cells
    };
    let header = [&["split", "tasks", "failed", "score", "error"], &names[..]].concat();
    Some(Sheet::new(&header, scored.iter().map(row)).aligned())
}

fn review(review: &Review) -> String {
    let verdict = match (review.passed, review.overridden) {
        (true, _) => "passed",
        (false, true) => "blocked, and overridden by the operator",
        (false, false) => "blocked",
    };
    let mut lines: Vec<_> = review.blockers.iter().map(ToString::to_string).collect();
    lines.extend(
        review.dismissed.iter().map(|it| format!("dismissed, as its quote is not there: {it}")),
    );
    lines.extend(review.crashes.iter().map(|crash| {
        format!("fails on the probe {}: {}", crash.input, text::gist(&crash.error, 200))
    }));
    lines.push(review.notes.clone());
    block(&format!("Review: {verdict}"), &lines.join("\n"))
}

fn render_trace(Traced { result, trace }: &Traced) -> String {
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
    parts
        .extend(passages::of_trace(trace).iter().map(|Passage { label, text }| block(label, text)));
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
