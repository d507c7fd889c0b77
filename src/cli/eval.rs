//! `eval`: one harness on one split, outside any run.

use std::num::NonZeroU8;

use super::ci::{self, CiFlags, CiResult};
use super::exit::Exit;
use super::flags::{EvalFlags, finite};
use super::output::{Output, spending};
use super::{progress, summary};
use crate::error::Result;
use crate::ops::{self, EvalReport};
use crate::runtime::AppContext;
use crate::text;
use crate::types::Split;

#[derive(clap::Args)]
pub struct EvalArgs {
    /// A folder, a file, a seed's name, RUN[:CANDIDATE] or a git revision [default: the app, or the first seed]
    harness: Option<String>,
    /// Exit with 3 if the score is under this
    #[arg(long, value_name = "SCORE", value_parser = finite, allow_negative_numbers = true)]
    fail_under: Option<f64>,
    #[command(flatten)]
    ci: CiFlags,
    /// The tasks to score it on; each look at `test` is counted
    #[arg(long, default_value = "search")]
    split: Split,
    /// Run each task this many times
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU8>,
    #[command(flatten)]
    session: EvalFlags,
}

pub async fn run(args: EvalArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let EvalArgs { harness, fail_under, ci, split, repeats, session } = args;
    let mut report = ops::evaluate(context, harness, split, repeats, &session.options()).await?;
    if let Some(least) = fail_under {
        report.require_score(least);
    }
    output.print(&report, render)?;
    let EvalReport { harness, by_task, conditions, caveats, .. } = &report;
    ci.conclude(&CiResult { split, harnesses: vec![(harness, by_task)], conditions, caveats })
}

fn render(report: &EvalReport) -> String {
    let headline = match &report.metrics {
        Some(metrics) => format!(
            "{}, on {}",
            progress::measured(metrics),
            text::count(metrics.tasks, &format!("{} task", report.split))
        ),
        None => "no score, as the budget ended before the last task; raise --budget".to_owned(),
    };
    let mut lines = vec![format!("{}: {headline}", report.harness)];
    lines.extend(summary::measures(&report.measures).map(|line| format!("        {line}")));
    lines.extend(report.first_failure.iter().map(|failure| format!("First failure: {failure}")));
    lines.push(format!("Traces: {}", report.results.display()));
    lines.push(format!("Spent:  {}", spending(&report.spent)));
    lines.extend(report.test_looks.map(summary::looks));
    lines.extend(summary::notes(&report.caveats));
    lines.extend(ci::lines(&report.conditions));
    lines.join("\n")
}
