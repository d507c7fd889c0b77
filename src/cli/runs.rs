//! `runs`: a line for each run in this folder.

use super::exit::Exit;
use super::output::Output;
use super::table::{Cell, Format, Table};
use crate::error::Result;
use crate::ops::{self, RunListing};
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct RunsArgs {
    #[command(flatten)]
    format: Format,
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

fn row(listing: &RunListing) -> Vec<Cell> {
    let gain = listing.gain.as_ref().map(|gain| gain.score);
    let started = listing.created.to_zoned_datetime(jiff::tz::TimeZone::system());
    vec![
        Cell::name(&listing.run),
        Cell::name(started.strftime("%Y-%m-%d %H:%M")),
        Cell::name(listing.progress.describe()),
        Cell::count(listing.candidates),
        Cell::name(listing.winner.map_or(String::new(), String::from)),
        Cell::figure("score", listing.validation),
        Cell::figure("score", gain.map(|gain| gain.delta)),
        Cell::figure("score", gain.and_then(|gain| gain.low)),
        Cell::figure("score", gain.and_then(|gain| gain.high)),
        Cell::Number(listing.dollars, 4),
    ]
}
