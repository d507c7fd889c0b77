//! The operations that only read runs. Where one takes a run's name, `None` means the latest.

mod diff;
mod failures;
mod frontier;
mod runs;
mod show;

pub use self::diff::{CandidateComparison, diff};
pub use self::failures::failures;
pub use self::frontier::{Frontier, FrontierMember, frontier};
pub use self::runs::{RunListing, list_runs};
pub use self::show::{CandidateView, TaskTrace, show_candidate, show_task};
use crate::error::{Error, Result};
use crate::history::{HistoryQuery, QueryAnswer};
use crate::results::{RunStatus, summarise};
use crate::runtime::Project;
use crate::store::Run;
use crate::types::Summary;

/// Where a proposer's folder has its history.
const HISTORY: &str = "history";

pub fn status(project: &Project, run: Option<&str>) -> Result<RunStatus> {
    RunStatus::of(&Run::find(project, run)?)
}

/// Of a run that has stopped.
pub fn summary(project: &Project, run: Option<&str>) -> Result<Summary> {
    let run = Run::find(project, run)?;
    let (status, name) = (RunStatus::of(&run)?, run.name());
    let next = match status.is_live() {
        true => format!("follow it with `metaharness status {name} --watch`"),
        false => format!("go on with `metaharness optimize --resume {name}`"),
    };
    match status.stopped.filter(|_| !status.is_live()) {
        Some(stopped) => summarise(&run, stopped, status.reason),
        None => Err(Error::Input(format!("run `{name}` has not finished; {next}"))),
    }
}

/// One of the agents' queries. With no run named, a `history/` in the project's root comes first.
pub fn query_history(
    project: &Project,
    run: Option<&str>,
    query: HistoryQuery,
) -> Result<QueryAnswer> {
    let here = project.path(HISTORY);
    query.answer(&match run {
        None if here.join("iteration-0").is_dir() => here,
        name => Run::find(project, name)?.history_path(),
    })
}
