//! `compare`: several harnesses on the same tasks, each paired with the first.

mod breakdown;

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;

use serde::Serialize;

use self::breakdown::Breakdown;
use super::flags::TrialFlags;
use super::output::{Output, spending, table};
use super::sheet::places;
use super::{Exit, summary};
use crate::error::Result;
use crate::search::Host;
use crate::store::{Difference, Figures, Measure, ROUNDS, Results, Spent, Split};
use crate::text;

const COSTS: [&str; 3] = ["tokens", "dollars", "seconds"];

#[derive(clap::Args)]
pub struct Args {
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
    trial: TrialFlags,
}

#[derive(Serialize)]
struct Compared {
    split: Split,
    /// The task runs that every harness finished. Nothing else is counted.
    tasks: usize,
    complete: bool,
    harnesses: Vec<Entry>,
    test_looks: Option<usize>,
    caveats: Vec<String>,
    spent: Spent,
}

#[derive(Serialize)]
struct Entry {
    harness: String,
    #[serde(flatten)]
    scores: Scores,
    #[serde(flatten)]
    breakdown: Breakdown,
    /// Null for the first.
    against_first: Option<Lead>,
    results: PathBuf,
}

#[derive(Serialize)]
struct Scores {
    #[serde(flatten)]
    figures: Option<Figures>,
    measures: BTreeMap<String, Measure>,
}

#[derive(Serialize)]
struct Lead {
    wins: usize,
    losses: usize,
    ties: usize,
    differences: BTreeMap<String, Difference>,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let Args { harnesses, split, repeats, trial } = args;
    let trial = trial.open(&harnesses, repeats, host).await?;
    let test_looks = trial.look_at(split)?;
    let all = trial.score(split, usize::MAX).await?;
    let shared =
        |ours: &Results| all.iter().fold(ours.clone(), |ours, theirs| ours.also_in(theirs));
    let all: Vec<_> = all.iter().map(shared).collect();
    let entry = |(place, harness): (usize, String)| Entry {
        harness,
        scores: Scores::of(&all[place]),
        breakdown: Breakdown::of(&all[place]),
        against_first: (place > 0).then(|| lead(&all[place], &all[0])),
        results: trial.folder_of(place).path().to_owned(),
    };
    let tasks = all.first().map_or(0, |results| results.tasks().len());
    let compared = Compared {
        split,
        tasks,
        complete: tasks == trial.bench.domain.tasks.of(split).len(),
        harnesses: harnesses.into_iter().enumerate().map(entry).collect(),
        test_looks,
        caveats: trial.caveats(split, &all),
        spent: trial.bench.meter.ledger.spent(),
    };
    output.print(&compared, render)
}

fn lead(ours: &Results, first: &Results) -> Lead {
    let count = |test: fn(&f64, &f64) -> bool| {
        ours.pairs(first).filter(|(a, b)| test(&a.score, &b.score)).count()
    };
    let names = ours.measures().into_keys().chain(COSTS.map(str::to_owned));
    Lead {
        wins: count(f64::gt),
        losses: count(f64::lt),
        ties: count(f64::eq),
        differences: names
            .filter_map(|name| Some((name.clone(), ours.difference(first, &name)?)))
            .collect(),
    }
}

impl Scores {
    fn of(results: &Results) -> Self {
        Self { figures: results.figures(), measures: results.measures() }
    }

    fn header<'a>(columns: &[&'a str]) -> Vec<&'a str> {
        [&["score", "95% interval"], columns, &["failed"]].concat()
    }

    fn cells(&self, columns: &[&str]) -> Vec<String> {
        let figure = |name: &&str| cell(name, self.figures.as_ref().and_then(|it| it.get(name)));
        let interval = self.measures.get("score").and_then(|score| score.low.zip(score.high));
        let interval =
            interval.map_or("-".to_owned(), |(low, high)| format!("{low:.3} to {high:.3}"));
        let failures = self.figures.as_ref().map_or(0, |figures| figures.failures).to_string();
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

fn render(it: &Compared) -> String {
    let has_rounds = it.harnesses.iter().any(|entry| entry.scores.measures.contains_key(ROUNDS));
    let columns = Vec::from_iter(COSTS.into_iter().chain(has_rounds.then_some(ROUNDS)));
    let row = |entry: &Entry| [vec![entry.harness.clone()], entry.scores.cells(&columns)].concat();
    let header = [vec!["harness"], Scores::header(&columns)].concat();
    let mut lines = vec![
        format!("Means over {}:\n", text::count(it.tasks, &format!("{} task run", it.split))),
        table(&header, 1, it.harnesses.iter().map(row)),
    ];
    lines.extend(breakdown::render(&it.harnesses, &columns, it.tasks));
    for entry in &it.harnesses {
        lines.extend(
            entry
                .against_first
                .iter()
                .map(|lead| against(&entry.harness, &it.harnesses[0].harness, lead)),
        );
    }
    lines.push(format!("\nSpent:  {}", spending(&it.spent)));
    lines.extend((!it.complete).then(|| {
        "Note:   the budget ended early; only tasks that all had run are counted".to_owned()
    }));
    lines.extend(it.test_looks.map(summary::looks));
    lines.extend(summary::notes(&it.caveats));
    lines.join("\n")
}

fn against(ours: &str, first: &str, Lead { wins, losses, ties, differences }: &Lead) -> String {
    let verdict = match differences.get("score").and_then(|score| score.low.zip(score.high)) {
        Some((low, _)) if low > 0.0 => "scores higher than",
        Some((_, high)) if high < 0.0 => "scores lower than",
        _ => "is not shown to differ in score from",
    };
    let others = differences
        .iter()
        .filter(|(name, it)| *name != "score" && (it.delta != 0.0 || it.low != it.high));
    let lines = differences.get_key_value("score").into_iter().chain(others);
    let lines =
        lines.map(|(name, it)| format!("\n  {name}: {}", summary::difference(it, places(name))));
    format!(
        "\n{ours} {verdict} {first}: it wins {wins}, loses {losses} and ties {ties}.{}",
        lines.collect::<String>()
    )
}
