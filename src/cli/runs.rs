//! `runs`: a line for each run in this folder.

use jiff::Timestamp;
use serde::Serialize;

use super::Exit;
use super::output::{Output, say};
use super::sheet::{Cell, Format, Sheet};
use crate::error::Result;
use crate::history::{Course, History, Standings, State};
use crate::store::{CandidateId, Gain, Run};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Listed {
    run: String,
    created: Timestamp,
    #[serde(flatten)]
    course: Course,
    candidates: usize,
    winner: Option<CandidateId>,
    /// The winner's score on the validation tasks.
    validation: Option<f64>,
    gain: Option<Gain>,
    dollars: Option<f64>,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let mut all = Vec::new();
    for run in Run::all()? {
        match list(&run) {
            Ok(listed) => all.push(listed),
            // One damaged run must not hide the others.
            Err(error) => say(format!("warning: run `{}` is left out: {error}", run.name())),
        }
    }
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
    args.format.print(output, &all, &Sheet::new(&header, all.iter().map(row)), |table| {
        match all.is_empty() {
            true => "There is no run in ./runs; start one with `metaharness optimize`.".to_owned(),
            false => table,
        }
    })
}

fn list(run: &Run) -> Result<Listed> {
    let (manifest, course) = (run.manifest()?, Course::of(run)?);
    // The summary is as of the last stop. Without it, the sum is as of the last outcome.
    let (all, winner, gain, dollars) =
        match run.summary()?.filter(|_| course.state == State::Stopped) {
            Some(it) => {
                let gain = it.gain.filter(|_| it.winner != it.baseline);
                (it.candidates, it.winner, gain, it.spent.total.dollars)
            }
            None => {
                let standings = Standings::recall(run, &manifest, &History::load(run)?)?;
                let (winner, last) = (standings.winner(), course.milestones.last());
                (standings.all, winner, None, last.and_then(|it| it.dollars))
            }
        };
    let standing = all.iter().find(|it| Some(it.candidate_id) == winner);
    Ok(Listed {
        run: run.name().to_owned(),
        created: manifest.created,
        course,
        candidates: all.len(),
        winner,
        validation: standing.and_then(|winner| Some(winner.validation.as_ref()?.score)),
        gain,
        dollars,
    })
}

fn row(it: &Listed) -> Vec<Cell> {
    let gain = it.gain.as_ref().map(|gain| gain.score);
    let started = it.created.to_zoned_datetime(jiff::tz::TimeZone::system());
    vec![
        Cell::name(&it.run),
        Cell::name(started.strftime("%Y-%m-%d %H:%M")),
        Cell::name(it.course.describe()),
        Cell::count(it.candidates),
        Cell::name(it.winner.map_or(String::new(), String::from)),
        Cell::figure("score", it.validation),
        Cell::figure("score", gain.map(|gain| gain.delta)),
        Cell::figure("score", gain.and_then(|gain| gain.low)),
        Cell::figure("score", gain.and_then(|gain| gain.high)),
        Cell::Number(it.dollars, 4),
    ]
}
