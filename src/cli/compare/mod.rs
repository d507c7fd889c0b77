//! `compare`: several harnesses on the same tasks, each paired with the first.

mod breakdown;

use std::num::NonZeroU8;

use super::exit::Exit;
use super::flags::EvalFlags;
use super::output::{Output, spending, table};
use super::summary;
use super::table::places;
use crate::error::Result;
use crate::ops::{self, ComparedHarness, Comparison, PairedResult, ScoreSummary};
use crate::results::Significance;
use crate::runtime::AppContext;
use crate::text;
use crate::types::{COST_NAMES, ROUNDS, Split};

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Each is a folder, a Python file, a seed's name, or RUN[:CANDIDATE]
    #[arg(value_name = "HARNESS", required = true, num_args = 2..)]
    harnesses: Vec<String>,
    /// The tasks to score them on; each look at `test` is counted
    #[arg(long, default_value = "validation")]
    split: Split,
    /// Run each task this many times
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU8>,
    #[command(flatten)]
    session: EvalFlags,
}

pub async fn run(args: CompareArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let CompareArgs { harnesses, split, repeats, session } = args;
    output
        .print(&ops::compare(context, harnesses, split, repeats, &session.options()).await?, render)
}

impl ScoreSummary {
    fn header<'a>(columns: &[&'a str]) -> Vec<&'a str> {
        [&["score", "95% interval"], columns, &["failed"]].concat()
    }

    fn cells(&self, columns: &[&str]) -> Vec<String> {
        let figure =
            |name: &&str| cell(name, self.metrics.as_ref().and_then(|metrics| metrics.get(name)));
        let interval = self.measures.get("score").and_then(|score| score.low.zip(score.high));
        let interval =
            interval.map_or("-".to_owned(), |(low, high)| format!("{low:.3} to {high:.3}"));
        let failures = self.metrics.as_ref().map_or(0, |metrics| metrics.failures).to_string();
        [figure(&"score"), interval]
            .into_iter()
            .chain(columns.iter().map(figure))
            .chain([failures])
            .collect()
    }
}

fn cell(name: &str, value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.*}", places(name)))
}

fn render(comparison: &Comparison) -> String {
    let has_rounds =
        comparison.harnesses.iter().any(|entry| entry.scores.measures.contains_key(ROUNDS));
    let columns = Vec::from_iter(COST_NAMES.into_iter().chain(has_rounds.then_some(ROUNDS)));
    let row = |entry: &ComparedHarness| {
        [vec![entry.harness.clone()], entry.scores.cells(&columns)].concat()
    };
    let header = [vec!["harness"], ScoreSummary::header(&columns)].concat();
    let mut lines = vec![
        format!(
            "Means over {}:\n",
            text::count(comparison.tasks, &format!("{} task run", comparison.split))
        ),
        table(&header, 1, comparison.harnesses.iter().map(row)),
    ];
    lines.extend(breakdown::render(&comparison.harnesses, &columns, comparison.tasks));
    for entry in &comparison.harnesses {
        lines.extend(
            entry
                .against_first
                .iter()
                .map(|lead| against(&entry.harness, &comparison.harnesses[0].harness, lead)),
        );
    }
    lines.push(format!("\nSpent:  {}", spending(&comparison.spent)));
    lines.extend((!comparison.complete).then(|| {
        "Note:   the budget ended early; only tasks that all had run are counted".to_owned()
    }));
    lines.extend(comparison.test_looks.map(summary::looks));
    lines.extend(summary::notes(&comparison.caveats));
    lines.join("\n")
}

fn against(
    ours: &str,
    first: &str,
    PairedResult { wins, losses, ties, differences }: &PairedResult,
) -> String {
    let verdict = match differences.get("score").map(Significance::of) {
        Some(Significance::Better) => "scores higher than",
        Some(Significance::Worse) => "scores lower than",
        _ => "is not shown to differ in score from",
    };
    let others = differences.iter().filter(|(name, difference)| {
        *name != "score" && (difference.delta != 0.0 || difference.low != difference.high)
    });
    let lines = differences.get_key_value("score").into_iter().chain(others);
    let lines = lines.map(|(name, difference)| {
        format!("\n  {name}: {}", summary::difference(difference, places(name)))
    });
    format!(
        "\n{ours} {verdict} {first}: it wins {wins}, loses {losses} and ties {ties}.{}",
        lines.collect::<String>()
    )
}
