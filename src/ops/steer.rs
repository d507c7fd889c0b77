//! `steer`: leaves an order for a run.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::history::History;
use crate::results::RunStatus;
use crate::runtime::Project;
use crate::store::Run;
use crate::types::{CandidateState, OperatorAction};

#[derive(Serialize)]
pub struct GivenOrder {
    pub run: String,
    pub order: OperatorAction,
    /// Whether a search is there to obey it now.
    pub live: bool,
}

pub fn steer(project: &Project, run: Option<&str>, order: OperatorAction) -> Result<GivenOrder> {
    let run = Run::find(project, run)?;
    let status = RunStatus::of(&run)?;
    let live = status.is_live() && status.stopped.is_none();
    if let Some(objection) = objection(&run, &order, live)? {
        return Err(Error::Input(objection));
    }
    run.give_order(order.clone())?;
    Ok(GivenOrder { run: run.name().to_owned(), order, live })
}

/// An order that could have no effect must not pass for one that did.
fn objection(run: &Run, act: &OperatorAction, is_searching: bool) -> Result<Option<String>> {
    let (history, manifest, name) = (History::load(run)?, run.manifest()?, run.name());
    Ok(match act {
        OperatorAction::Pause | OperatorAction::Continue | OperatorAction::Stop
            if !is_searching =>
        {
            Some(format!(
                "run `{name}` is not searching now; `metaharness status {name}` shows where it stands"
            ))
        }
        OperatorAction::Note { text } | OperatorAction::Redirect { text }
            if text.trim().is_empty() =>
        {
            Some("the text is empty; write it in quotes".to_owned())
        }
        OperatorAction::Note { .. } | OperatorAction::Redirect { .. }
            if is_searching && !manifest.agents.kind.properties().writes_code =>
        {
            Some(format!(
                "run `{name}` uses the tuner, which cannot read; stop it and resume with --model"
            ))
        }
        &OperatorAction::Override { candidate }
            if !history.get(candidate)?.is_blocked_by_review() =>
        {
            Some(format!(
                "{candidate} is not blocked by the reviewer, so there is nothing to override"
            ))
        }
        &OperatorAction::Approve { candidate } | &OperatorAction::Reject { candidate } => {
            let waiting = history.get(candidate)?;
            let waits = manifest.options.approve && waiting.state == CandidateState::Cleared;
            (!waits).then(|| format!("{candidate} is not waiting for approval"))
        }
        _ => None,
    })
}
