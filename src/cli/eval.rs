//! `eval`: one harness on one split, outside any run.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;

use serde::Serialize;

use super::flags::TrialFlags;
use super::output::{Output, spending};
use super::{Exit, progress, summary};
use crate::error::Result;
use crate::search::Host;
use crate::store::{Figures, Measure, Spent, Split};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, a Python file, a seed's name, or RUN[:CANDIDATE]
    harness: String,
    /// The tasks to score it on; each look at `test` is counted
    #[arg(long, default_value = "search")]
    split: Split,
    /// Run each task this many times
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU8>,
    #[command(flatten)]
    trial: TrialFlags,
}

#[derive(Serialize)]
struct Evaluated {
    harness: String,
    split: Split,
    /// Absent if the budget ended first.
    #[serde(flatten)]
    figures: Option<Figures>,
    measures: BTreeMap<String, Measure>,
    complete: bool,
    first_failure: Option<String>,
    /// The folder of its scores and traces.
    results: PathBuf,
    test_looks: Option<usize>,
    caveats: Vec<String>,
    spent: Spent,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let Args { harness, split, repeats, trial } = args;
    let trial = trial.open(std::slice::from_ref(&harness), repeats, host).await?;
    let test_looks = trial.look_at(split)?;
    let results = trial.score(split, usize::MAX).await?.pop().unwrap_or_default();
    let complete = results.tasks().len() == trial.bench.domain.tasks.of(split).len();
    let evaluated = Evaluated {
        harness,
        split,
        figures: results.figures().filter(|_| complete),
        measures: if complete { results.measures() } else { BTreeMap::new() },
        complete,
        first_failure: results
            .tasks()
            .iter()
            .find_map(|task| Some(task.failure.as_ref()?.to_string())),
        results: trial.path().to_owned(),
        test_looks,
        caveats: trial.caveats(split, std::slice::from_ref(&results)),
        spent: trial.bench.meter.ledger.spent(),
    };
    output.print(&evaluated, render)
}

fn render(it: &Evaluated) -> String {
    let headline = match &it.figures {
        Some(figures) => format!(
            "{}, on {}",
            progress::measured(figures),
            text::count(figures.tasks, &format!("{} task", it.split))
        ),
        None => "no score, as the budget ended before the last task; raise --budget".to_owned(),
    };
    let mut lines = vec![format!("{}: {headline}", it.harness)];
    lines.extend(summary::measures(&it.measures).map(|line| format!("        {line}")));
    lines.extend(it.first_failure.iter().map(|failure| format!("First failure: {failure}")));
    lines.push(format!("Traces: {}", it.results.display()));
    lines.push(format!("Spent:  {}", spending(&it.spent)));
    lines.extend(it.test_looks.map(summary::looks));
    lines.extend(summary::notes(&it.caveats));
    lines.join("\n")
}
