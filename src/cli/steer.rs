//! `steer`: leaves an order for a run.

use super::exit::Exit;
use super::output::Output;
use crate::error::Result;
use crate::ops::{self, GivenOrder};
use crate::runtime::AppContext;
use crate::types::{CandidateId, OperatorAction};

#[derive(clap::Args)]
pub struct SteerArgs {
    #[command(flatten)]
    act: ActionFlags,
    /// The run [default: the latest]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct ActionFlags {
    /// A note for the running proposers, and all later ones
    note: Option<String>,
    /// Abandon the proposals being written, for a new direction
    #[arg(long, value_name = "TEXT")]
    redirect: Option<String>,
    /// Start no new call or task until --continue
    #[arg(long)]
    pause: bool,
    /// End a pause
    #[arg(long = "continue", alias = "resume")]
    unpause: bool,
    /// End the search; the winner so far is still chosen and tested
    #[arg(long)]
    stop: bool,
    /// Score a candidate although the reviewer blocked it
    #[arg(long = "override", value_name = "CANDIDATE")]
    unblock: Option<CandidateId>,
    /// Say yes to the candidate that `optimize --approve` waits on
    #[arg(long, value_name = "CANDIDATE")]
    approve: Option<CandidateId>,
    /// Say no to it
    #[arg(long, value_name = "CANDIDATE")]
    reject: Option<CandidateId>,
}

pub fn run(args: SteerArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let given = ops::steer(&context.project, args.run.as_deref(), args.act.into_act())?;
    output.print(&given, |GivenOrder { run, order, live }| {
        let later = format!(" It takes effect at `metaharness optimize --resume {run}`.");
        format!("Run {run}: you {order}.{}", if *live { "" } else { &later })
    })
}

impl ActionFlags {
    /// The group admits exactly one flag.
    fn into_act(self) -> OperatorAction {
        match self {
            Self { note: Some(text), .. } => OperatorAction::Note { text },
            Self { redirect: Some(text), .. } => OperatorAction::Redirect { text },
            Self { unblock: Some(candidate), .. } => OperatorAction::Override { candidate },
            Self { approve: Some(candidate), .. } => OperatorAction::Approve { candidate },
            Self { reject: Some(candidate), .. } => OperatorAction::Reject { candidate },
            Self { stop: true, .. } => OperatorAction::Stop,
            Self { unpause: true, .. } => OperatorAction::Continue,
            Self { .. } => OperatorAction::Pause,
        }
    }
}
