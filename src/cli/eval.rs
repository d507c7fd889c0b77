//! `eval`: one harness on one split, outside any run.

use std::num::NonZeroU8;

use super::exit::Exit;
use super::flags::EvalFlags;
use super::output::{Output, spending};
use super::{progress, summary};
use crate::error::Result;
use crate::ops::{self, EvalReport};
use crate::runtime::AppContext;
use crate::text;
use crate::types::Split;

#[derive(clap::Args)]
pub struct EvalArgs {
    /// A folder, a Python file, a seed's name, or RUN[:CANDIDATE]
    harness: String,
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
    let EvalArgs { harness, split, repeats, session } = args;
    output
        .print(&ops::evaluate(context, harness, split, repeats, &session.options()).await?, render)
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
    lines.join("\n")
}
