//! `failures`: where a candidate still goes wrong.

use std::collections::BTreeMap;

use super::exit::Exit;
use super::flags::{RunFlag, finite};
use super::output::Output;
use super::table::{Table, TableCell, TableFormat};
use crate::error::Result;
use crate::history::MissedTask;
use crate::ops::{self, CandidateName};
use crate::runtime::AppContext;
use crate::text;

#[derive(clap::Args)]
pub struct FailuresArgs {
    /// candidate-4, 4, `winner` or `baseline`
    #[arg(default_value = "winner")]
    candidate: CandidateName,
    #[command(flatten)]
    run: RunFlag,
    /// Count a score under this as wrong [default: full marks]
    #[arg(long, value_name = "SCORE", value_parser = finite, allow_negative_numbers = true)]
    below: Option<f64>,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: FailuresArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let failures = ops::failures(&context.project, args.run.get(), args.candidate)?;
    let (id, misses) = (failures.candidate, failures.misses(args.below));
    let show = format!("metaharness show {id} --run {}", failures.run);
    let header = ["task", "kind", "score", "input", "answer", "expected"];
    args.format.print(output, &misses, &Table::new(&header, misses.iter().map(row)), |table| {
        let all = text::count(failures.tasks(), "search task");
        match misses.len() {
            0 => format!("{id} missed none of {all}."),
            missed => format!(
                "{id} missed {missed} of {all}: {}.\n\n{table}\n\nOne in full: {show} --task TASK",
                tally(&misses)
            ),
        }
    })
}

fn row(miss: &MissedTask) -> Vec<TableCell> {
    vec![
        TableCell::name(&miss.task.id),
        TableCell::name(miss.kind),
        TableCell::figure("score", Some(miss.task.score)),
        TableCell::Text(text::of_value(&miss.task.input).into_owned()),
        TableCell::Text(miss.said()),
        TableCell::Text(text::of_value(&miss.task.expected).into_owned()),
    ]
}

fn tally(misses: &[MissedTask]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    misses.iter().for_each(|miss| *counts.entry(miss.kind).or_default() += 1);
    counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(", ")
}
