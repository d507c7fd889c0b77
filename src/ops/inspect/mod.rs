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
use crate::error::Result;
use crate::history::{HistoryQuery, QueryAnswer};
use crate::results::RunStatus;
use crate::runtime::Project;
use crate::store::Run;

/// Where a proposer's folder has its history.
const HISTORY: &str = "history";

pub fn status(project: &Project, run: Option<&str>) -> Result<RunStatus> {
    RunStatus::of(&Run::find(project, run)?)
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
