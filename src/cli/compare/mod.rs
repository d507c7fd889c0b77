//! `compare`: several harnesses on the same tasks, each paired with the first.

mod breakdown;

use std::num::NonZeroU8;

use super::ci::{self, CiFlags, CiResult};
use super::cost;
use super::exit::Exit;
use super::flags::{EvalFlags, finite};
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
    /// Each is `app`, a folder, a file, a seed's name, RUN[:CANDIDATE] or a git revision
    #[arg(value_name = "HARNESS", required_unless_present = "models")]
    harnesses: Vec<String>,
    /// Run one harness on each of these models: keys of [models], or PROVIDER:MODEL
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    models: Vec<String>,
    /// Exit with 3 if any is significantly worse than the first, or with =DROP, lower by over that
    #[arg(long, value_name = "DROP", num_args = 0..=1, require_equals = true, value_parser = finite)]
    fail_on_regression: Option<Option<f64>>,
    #[command(flatten)]
    ci: CiFlags,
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
    let CompareArgs { harnesses, models, fail_on_regression, ci, split, repeats, session } = args;
    let mut comparison =
        ops::compare(context, &harnesses, &models, split, repeats, &session.options()).await?;
    if let Some(most_drop) = fail_on_regression {
        comparison.require_no_regression(most_drop.map(f64::abs));
    }
    output.print(&comparison, render)?;
    let Comparison { harnesses, conditions, caveats, .. } = &comparison;
    let harnesses = harnesses.iter().map(|entry| (&*entry.harness, &entry.by_task)).collect();
    ci.conclude(&CiResult { split, harnesses, conditions, caveats })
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
    let is_of_models = comparison.harnesses.iter().any(|entry| entry.model.is_some());
    let row = |entry: &ComparedHarness| match is_of_models {
        true => {
            [vec![entry.harness.clone()], entry.scores.cells(&["tokens"]), cost::cells(&entry.cost)]
                .concat()
        }
        false => [vec![entry.harness.clone()], entry.scores.cells(&columns)].concat(),
    };
    let header = match is_of_models {
        true => [&["model"], &*ScoreSummary::header(&["tokens"]), &cost::HEADER].concat(),
        false => [vec!["harness"], ScoreSummary::header(&columns)].concat(),
    };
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
    lines.extend(ci::lines(&comparison.conditions));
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
        _ => "does not differ significantly in score from",
    };
    let others = differences.iter().filter(|(name, difference)| {
        *name != "score" && (difference.delta != 0.0 || difference.low != difference.high)
    });
    let lines = differences.get_key_value("score").into_iter().chain(others);
    let lines =
        lines.map(|(name, difference)| format!("\n  {name}: {}", difference.shown(places(name))));
    format!(
        "\n{ours} {verdict} {first}: it wins {wins}, loses {losses} and ties {ties}.{}",
        lines.collect::<String>()
    )
}
