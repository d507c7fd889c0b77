//! `apply`: the winner's change, in the user's own files.

use super::exit::Exit;
use super::flags::RunFlag;
use super::output::Output;
use crate::error::Result;
use crate::ops::{AppliedChange, ChosenCandidate};
use crate::runtime::AppContext;
use crate::text;

#[derive(clap::Args)]
pub struct ApplyArgs {
    /// A candidate, a run, or RUN:CANDIDATE [default: the winner]
    candidate: Option<String>,
    #[command(flatten)]
    run: RunFlag,
    /// Commit the change with its figures on this new branch, and leave your files as they are
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Show the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: ApplyArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let chosen = ChosenCandidate::find(context, args.candidate.as_deref(), args.run.get())?;
    output.print(&chosen.apply(args.branch.as_deref(), args.dry_run)?, render)
}

fn render(applied: &AppliedChange) -> String {
    let AppliedChange { run, candidate_id, files, merged, .. } = applied;
    let (what, names) = (format!("{candidate_id} of run {run}"), text::name_some(files, "file"));
    let headline = match applied.branch.as_ref().zip(applied.commit.as_ref()) {
        _ if applied.is_unchanged => {
            return format!("Nothing to apply: {what} is what you began with.");
        }
        _ if files.is_empty() => return format!("Nothing to apply: {what} is applied already."),
        _ if applied.dry_run => {
            format!("{}\nThat is what {what} would change. Nothing was written.", applied.diff)
        }
        Some((branch, commit)) => format!(
            "Committed {what} as {commit:.10}, on the new branch {branch}: {names}.\n\
             Your files are as they were; `git switch {branch}` goes there."
        ),
        None => format!("Applied {what} to {names}."),
    };
    let merged = (!merged.is_empty())
        .then(|| format!("Your later edits to {} are kept.", text::name_some(merged, "file")));
    let figures = applied.figures.iter().map(|line| format!("  {line}"));
    Vec::from_iter([headline].into_iter().chain(merged).chain(figures)).join("\n")
}
