//! `failures`: where a candidate still goes wrong.

use std::collections::BTreeMap;

use super::Exit;
use super::flags::finite;
use super::output::Output;
use super::pick::{InRun, Pick};
use super::sheet::{Cell, Format, Sheet};
use crate::error::{Error, Result};
use crate::history::queries::{Miss, misses};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// candidate-4, 4, `winner` or `baseline`
    #[arg(default_value = "winner")]
    candidate: Pick,
    #[command(flatten)]
    run: InRun,
    /// Count a score under this as wrong [default: full marks]
    #[arg(long, value_name = "SCORE", value_parser = finite, allow_negative_numbers = true)]
    below: Option<f64>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let (run, archive) = args.run.open()?;
    let id = args.candidate.resolve(&run, &archive)?;
    let results = archive.results(archive.get(id)?)?;
    let show = format!("metaharness show {id} --run {}", run.name());
    if results.tasks().is_empty() {
        return Err(Error::Input(format!("{id} has been scored on no task; `{show}` says why")));
    }
    let misses = misses(&results, args.below);
    let header = ["task", "kind", "score", "input", "answer", "expected"];
    args.format.print(output, &misses, &Sheet::new(&header, misses.iter().map(row)), |table| {
        let all = text::count(results.tasks().len(), "search task");
        match misses.len() {
            0 => format!("{id} missed none of {all}."),
            missed => format!(
                "{id} missed {missed} of {all}: {}.\n\n{table}\n\nOne in full: {show} --task TASK",
                tally(&misses)
            ),
        }
    })
}

fn row(miss: &Miss) -> Vec<Cell> {
    vec![
        Cell::name(&miss.task.id),
        Cell::name(miss.kind),
        Cell::figure("score", Some(miss.task.score)),
        Cell::Text(text::of_value(&miss.task.input).into_owned()),
        Cell::Text(miss.said()),
        Cell::Text(text::of_value(&miss.task.expected).into_owned()),
    ]
}

fn tally(misses: &[Miss]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    misses.iter().for_each(|miss| *counts.entry(miss.kind).or_default() += 1);
    counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(", ")
}
