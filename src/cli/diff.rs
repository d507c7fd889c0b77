//! `diff`: what changed in the code, and what it did to the search tasks.

use std::io;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};

use super::exit::Exit;
use super::flags::RunFlag;
use super::output::{self, Output, escape_control};
use crate::error::Result;
use crate::ops::{self, CandidateComparison, CandidateName};
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// candidate-4, 4, `winner` or `baseline`; alone, it is compared with its parent
    a: CandidateName,
    /// The candidate that the patch turns A into
    b: Option<CandidateName>,
    #[command(flatten)]
    run: RunFlag,
}

pub fn run(args: DiffArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let change = ops::diff(&context.project, args.run.get(), args.a, args.b)?;
    if output.json {
        return output.print(&change, |_| String::new());
    }
    let CandidateComparison { from, to, patch, tally, .. } = change;
    // `git apply` and `patch` pass over a line of prose.
    let heading = match (from, tally) {
        (Some(from), Some(tally)) => format!("Against {from}, {to} {tally}"),
        (Some(from), None) => format!("From {from} to {to}; they were scored on no task in common"),
        (None, _) => format!("{to} is a seed, so all of it is new"),
    };
    let patch = match escape_control(&patch) {
        patch if patch.is_empty() => "Their code is the same.\n".to_owned(),
        patch if AutoStream::choice(&io::stdout()) == ColorChoice::Never => patch,
        patch => patch.lines().map(paint).collect(),
    };
    output::write(&format!("{heading}\n\n{patch}")).map(|_| Exit::Done)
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
