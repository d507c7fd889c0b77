//! `export`: a harness to ship, or its patch.

use std::path::PathBuf;

use serde_json::json;

use super::exit::Exit;
use super::output::{self, Output};
use crate::error::{Error, Result};
use crate::ops::{ChosenCandidate, ExportedFolder};
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A candidate, a run, or RUN:CANDIDATE [default: the winner]
    candidate: Option<String>,
    /// The run [default: the latest]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// A new folder; with --patch, a new file [default for --patch: stdout]
    #[arg(long, value_name = "PATH", required_unless_present = "patch")]
    to: Option<PathBuf>,
    /// Give a diff against its seed, for `git apply` or `patch -p1`
    #[arg(long)]
    patch: bool,
}

pub fn run(args: ExportArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let export = ChosenCandidate::find(context, args.candidate.as_deref(), args.run.as_deref())?;
    let (run, id) = (&export.run, export.candidate.candidate_id);
    let Some(to) = args.to.map(|to| to.components().collect::<PathBuf>()) else {
        let patch = export.patch()?;
        return match (output.json, str::from_utf8(&patch)) {
            (false, _) => output::write_exactly(&patch),
            (true, Ok(patch)) => output
                .print(&json!({"run": run.name(), "candidate_id": id, "patch": patch}), |_| {
                    String::new()
                }),
            (true, Err(_)) => Err(Error::Input(
                "the patch changes a file that is not text, so JSON cannot hold it; pass --to"
                    .into(),
            )),
        };
    };
    let mut said = format!("Exported {id} of run {} to {}.", run.name(), to.display());
    if args.patch {
        export.write_patch(&to)?;
    } else {
        let ExportedFolder { entry, needs_server } = export.write_folder(&to)?;
        said.extend(
            entry.map(|entry| format!(" Try it: python3 {} \"an input\"", entry.display())),
        );
        if needs_server {
            said += " --base-url URL --model NAME\n\
                     The folder does not hold the model: serve it with Ollama or llama.cpp first.";
        }
    }
    output.print(&json!({"run": run.name(), "candidate_id": id, "path": to}), |_| said)
}
