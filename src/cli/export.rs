//! `export`: a harness to ship, or its patch.

use std::path::PathBuf;

use serde_json::json;

use super::output::{self, Output, say};
use super::{Exit, pick};
use crate::error::{Error, Result};
use crate::export::{self, Export};
use crate::store::files::Durability;
use crate::store::{Outcome, files};

#[derive(clap::Args)]
pub struct Args {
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

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let (run, candidate) = pick::candidate(args.candidate.as_deref(), args.run.as_deref())?;
    let id = candidate.candidate_id;
    if !candidate.is(Outcome::Verified) {
        say(format!(
            "warning: {id} has not passed gate 2; `metaharness show {id}` says how far it came"
        ));
    }
    let Some(to) = args.to.map(|to| to.components().collect::<PathBuf>()) else {
        let patch = export::patch(&run, &candidate)?;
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
    let is_empty_folder = to.is_dir() && to.file_name().is_some() && files::list(&to)?.is_empty();
    if to.symlink_metadata().is_ok() && (args.patch || !is_empty_folder) {
        return Err(Error::Input(format!(
            "{} exists, and export never overwrites; give --to a new name",
            to.display()
        )));
    }
    let mut said = format!("Exported {id} of run {} to {}.", run.name(), to.display());
    if args.patch {
        files::write(&to, export::patch(&run, &candidate)?)?;
    } else {
        let Export { files, entry, needs_server } = export::folder(&run, &candidate)?;
        files.write(&to, Durability::Kill)?;
        said += &format!(" Try it: python3 {} \"an input\"", to.join(entry).display());
        if needs_server {
            said += " --base-url URL --model NAME\n\
                     The folder does not hold the model: serve it with Ollama or llama.cpp first.";
        }
    }
    output.print(&json!({"run": run.name(), "candidate_id": id, "path": to}), |_| said)
}
