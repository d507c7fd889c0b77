//! `history`: the agents' queries, for an outside proposer or a person.

use super::exit::Exit;
use super::output::Output;
use crate::error::Result;
use crate::history::HistoryQuery;
use crate::ops;
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct HistoryArgs {
    #[command(flatten)]
    question: HistoryQuery,
    /// The run [default: the history/ in this folder, else the latest run]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

pub fn run(args: HistoryArgs, context: &AppContext, output: Output) -> Result<Exit> {
    output.print(
        &ops::query_history(&context.project, args.run.as_deref(), args.question)?,
        ToString::to_string,
    )
}
