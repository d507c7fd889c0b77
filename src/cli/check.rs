//! `check`: is this domain sound, and what would a search on it take?

use super::exit::Exit;
use super::flags::EvalFlags;
use super::output::{Output, spending};
use super::progress;
use crate::error::Result;
use crate::ops::{self, CheckReport, OracleCheck, SearchEstimate};
use crate::runtime::AppContext;
use crate::text;
use crate::types::Split;

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    session: EvalFlags,
    /// The LLM that would rewrite the code, for the estimate
    #[arg(long)]
    model: Option<String>,
    /// A cap on a search's task runs, to see what it would buy; --budget does the same
    #[arg(long, value_name = "N")]
    max_task_runs: Option<u64>,
}

pub async fn run(args: CheckArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let report =
        ops::preflight(context, args.model, args.max_task_runs, &args.session.options()).await?;
    // A program that asked for JSON gets its list of problems in any case.
    if report.refusal.is_none() || output.json {
        output.print(&report, render)?;
    }
    report
        .refusal
        .map_or(Ok(if report.preflight.broken { Exit::BadInput } else { Exit::Done }), Err)
}

fn render(CheckReport { tasks, splits, preflight, spent, .. }: &CheckReport) -> String {
    let sizes: Vec<_> = splits.iter().map(|(split, size)| format!("{size} {split}")).collect();
    let mut lines = vec![match splits.get(&Split::Test) {
        _ if !preflight.proofs.is_empty() => format!("Tasks:    {}", sizes.join(", ")),
        Some(0) => "Tasks:    a single problem, so there is no test and no interval".to_owned(),
        _ => format!("Tasks:    {} of {}", sizes.join(", "), text::count(*tasks, "row")),
    }];
    if !preflight.proofs.is_empty() {
        let (all, count) = (preflight.proofs.len(), |test: fn(&&OracleCheck) -> bool| {
            preflight.proofs.iter().filter(test).count()
        });
        lines.push(format!(
            "Proof:    {} of {all} reference solutions pass, and {} of {all} untouched tasks fail",
            count(|check| check.reference_passes == Some(true)),
            count(|check| check.fails_untouched)
        ));
    }
    lines.extend(
        preflight
            .seeds
            .is_empty()
            .then(|| "Seeds:    not tried, which takes a fixed model and a search task".to_owned()),
    );
    lines.extend(preflight.seeds.iter().map(|seed| {
        let (metrics, tasks) =
            (progress::measured(&seed.metrics), text::count(seed.metrics.tasks, "task"));
        format!("Seed:     {}: {metrics}, on {tasks}", seed.name)
    }));
    lines.extend(preflight.estimate.iter().map(|SearchEstimate { iterations, candidates, task_runs, dollars: cost, minutes }| {
        format!(
            "Search:   {iterations} iterations, of {candidates} candidates each, take about {task_runs} task runs, {} and {}, beside the agents' time",
            cost.map_or("an unknown sum".to_owned(), text::dollars),
            text::count(minutes.ceil() as usize, "minute"),
        )
    }));
    lines.extend(preflight.buys.iter().map(|buys| {
        let how = if buys.raced {
            "each run only as far as its race needs"
        } else {
            "each scored in full"
        };
        format!("Budget:   it buys up to {}, {how}", text::count(buys.proposals, "proposal"))
    }));
    lines.extend(preflight.smallest_gain.map(|gain| {
        format!("Test:     it can detect a gain of about {gain:.2} in a score from 0 to 1; halving that takes four times the tasks")
    }));
    lines.push(format!("Spent:    {}", spending(spent)));
    lines.extend(preflight.problems.iter().map(|problem| format!("Problem:  {problem}")));
    let verdict = match () {
        () if preflight.broken => "Fix this before you search.",
        () if preflight.problems.is_empty() => "No problems found.",
        () => "Nothing here stops a search.",
    };
    lines.push(verdict.to_owned());
    lines.join("\n")
}
