//! `steer`: leaves an order for a run.

use serde_json::json;

use super::Exit;
use super::output::Output;
use crate::error::{Error, Result};
use crate::history::{History, Status};
use crate::store::{Act, CandidateId, Run};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    act: ActFlags,
    /// The run [default: the latest]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct ActFlags {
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
    /// Send a candidate that the reviewer blocked to gate 1
    #[arg(long = "override", value_name = "CANDIDATE")]
    unblock: Option<CandidateId>,
    /// Say yes to the candidate that `optimize --approve` waits on
    #[arg(long, value_name = "CANDIDATE")]
    approve: Option<CandidateId>,
    /// Say no to it
    #[arg(long, value_name = "CANDIDATE")]
    reject: Option<CandidateId>,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let (run, act) = (Run::find(args.run.as_deref())?, args.act.into_act());
    let status = Status::of(&run)?;
    let is_searching = status.is_live() && status.stopped.is_none();
    if let Some(objection) = objection(&run, &act, is_searching)? {
        return Err(Error::Input(objection));
    }
    run.give_order(act.clone())?;
    output.print(&json!({"run": run.name(), "order": act, "live": is_searching}), |_| {
        let later = format!(" It takes effect at `metaharness optimize --resume {}`.", run.name());
        format!("Run {}: you {act}.{}", run.name(), if is_searching { "" } else { &later })
    })
}

/// An order that could have no effect must not pass for one that did.
fn objection(run: &Run, act: &Act, is_searching: bool) -> Result<Option<String>> {
    let (history, manifest, name) = (History::load(run)?, run.manifest()?, run.name());
    Ok(match act {
        Act::Pause | Act::Continue | Act::Stop if !is_searching => Some(format!(
            "run `{name}` is not searching now; `metaharness status {name}` shows where it stands"
        )),
        Act::Note { text } | Act::Redirect { text } if text.trim().is_empty() => {
            Some("the text is empty; write it in quotes".to_owned())
        }
        Act::Note { .. } | Act::Redirect { .. }
            if is_searching && manifest.agents["kind"] == "tuner" =>
        {
            Some(format!(
                "run `{name}` uses the tuner, which cannot read; stop it and resume with --model"
            ))
        }
        &Act::Override { candidate } if !history.get(candidate)?.is_blocked_by_review() => Some(
            format!("{candidate} is not blocked by the reviewer, so there is nothing to override"),
        ),
        &Act::Approve { candidate } | &Act::Reject { candidate } => {
            let it = history.get(candidate)?;
            let waits = manifest.settings.approve && it.outcome.is_none() && it.is_cleared();
            (!waits).then(|| format!("{candidate} is not waiting for approval"))
        }
        _ => None,
    })
}

impl ActFlags {
    /// The group admits exactly one flag.
    fn into_act(self) -> Act {
        match self {
            Self { note: Some(text), .. } => Act::Note { text },
            Self { redirect: Some(text), .. } => Act::Redirect { text },
            Self { unblock: Some(candidate), .. } => Act::Override { candidate },
            Self { approve: Some(candidate), .. } => Act::Approve { candidate },
            Self { reject: Some(candidate), .. } => Act::Reject { candidate },
            Self { stop: true, .. } => Act::Stop,
            Self { unpause: true, .. } => Act::Continue,
            Self { .. } => Act::Pause,
        }
    }
}
