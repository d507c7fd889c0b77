//! `runs`: a line for each run in this folder.

use super::exit::Exit;
use super::output::Output;
use super::table::{Table, TableCell, TableFormat};
use crate::error::Result;
use crate::ops::{self, RunListing};
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct RunsArgs {
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: RunsArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let all = ops::list_runs(context)?;
    let header = [
        "run",
        "started",
        "state",
        "candidates",
        "winner",
        "validation",
        "gain",
        "low",
        "high",
        "dollars",
    ];
    args.format.print(output, &all, &Table::new(&header, all.iter().map(row)), |table| {
        match all.is_empty() {
            true => "There is no run in ./runs; start one with `metaharness optimize`.".to_owned(),
            false => table,
        }
    })
}

fn row(listing: &RunListing) -> Vec<TableCell> {
    let gain = listing.gain.as_ref().map(|gain| gain.score);
    let started = listing.created.to_zoned_datetime(jiff::tz::TimeZone::system());
    vec![
        TableCell::name(&listing.run),
        TableCell::name(started.strftime("%Y-%m-%d %H:%M")),
        TableCell::name(listing.progress.describe()),
        TableCell::count(listing.candidates),
        TableCell::name(listing.winner.map_or(String::new(), String::from)),
        TableCell::figure("score", listing.validation),
        TableCell::figure("score", gain.map(|gain| gain.delta)),
        TableCell::figure("score", gain.and_then(|gain| gain.low)),
        TableCell::figure("score", gain.and_then(|gain| gain.high)),
        TableCell::Number(listing.dollars, 4),
    ]
}
