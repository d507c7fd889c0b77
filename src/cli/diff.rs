//! `diff`: what changed in the code, and what it did to the search tasks.

use std::io;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::Exit;
use super::output::{self, Output, tame};
use super::pick::{InRun, Pick};
use crate::error::Result;
use crate::history::queries::Versus;
use crate::store::{CandidateId, Difference, TaskResult};

#[derive(clap::Args)]
pub struct Args {
    /// candidate-4, 4, `winner` or `baseline`; alone, it is compared with its parent
    a: Pick,
    /// The candidate that the patch turns A into
    b: Option<Pick>,
    #[command(flatten)]
    run: InRun,
}

#[derive(Serialize)]
struct Change<'a> {
    from: Option<CandidateId>,
    to: CandidateId,
    /// `to`'s search score minus `from`'s, paired by task.
    lead: Option<Difference>,
    wins: Vec<&'a str>,
    losses: Vec<&'a str>,
    patch: String,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let (run, archive) = args.run.open()?;
    let resolve = |pick: Pick| pick.resolve(&run, &archive);
    let (from, to) = archive.ends(resolve(args.a)?, args.b.map(resolve).transpose()?)?;
    let before = from.map(|from| archive.results(from)).transpose()?.unwrap_or_default();
    let after = archive.results(to)?;
    let versus = Versus::of(&after, &before);
    let change = Change {
        from: from.map(|from| from.candidate_id),
        to: to.candidate_id,
        lead: versus.lead,
        wins: ids(&versus.wins),
        losses: ids(&versus.losses),
        patch: archive.diff(from, to)?,
    };
    if output.json {
        return output.print(&change, |_| String::new());
    }
    let Change { from, to, patch, .. } = change;
    // `git apply` and `patch` pass over a line of prose.
    let heading = match (from, versus.describe()) {
        (Some(from), Some(tally)) => format!("Against {from}, {to} {tally}"),
        (Some(from), None) => format!("From {from} to {to}; they were scored on no task in common"),
        (None, _) => format!("{to} is a seed, so all of it is new"),
    };
    let patch = match tame(&patch) {
        patch if patch.is_empty() => "Their code is the same.\n".to_owned(),
        patch if AutoStream::choice(&io::stdout()) == ColorChoice::Never => patch,
        patch => patch.lines().map(paint).collect(),
    };
    output::write(&format!("{heading}\n\n{patch}")).map(|_| Exit::Done)
}

fn ids<'a>(pairs: &[(&'a TaskResult, &TaskResult)]) -> Vec<&'a str> {
    pairs.iter().map(|(task, _)| task.id.as_str()).collect()
}

fn paint(line: &str) -> String {
    let is_header = ["diff --git ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"]
        .iter()
        .any(|start| line.starts_with(start));
    let style = match line.chars().next() {
        _ if is_header => Style::new().bold(),
        Some('+') => AnsiColor::Green.on_default(),
        Some('-') => AnsiColor::Red.on_default(),
        Some('@') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    };
    format!("{style}{line}{style:#}\n")
}
