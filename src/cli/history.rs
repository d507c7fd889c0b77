//! `history`: the agents' queries, for an outside proposer or a person.

use std::path::{Path, PathBuf};

use super::Exit;
use super::output::Output;
use crate::error::Result;
use crate::history::queries::Question;
use crate::store::Run;

/// Where a proposer's folder has it.
const HERE: &str = "history";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: Question,
    /// The run [default: the history/ in this folder, else the latest run]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let folder = match args.run {
        None if Path::new(HERE).join("iteration-0").is_dir() => PathBuf::from(HERE),
        name => Run::find(name.as_deref())?.history_path(),
    };
    output.print(&args.question.answer(&folder)?, ToString::to_string)
}
