//! `report`, and keeping `report.html` current while a search goes on.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use crate::error::Result;
use crate::report::ReportAudience;
use crate::runtime::{AppContext, EventSink, Project};
use crate::store::Run;
use crate::store::files::Durability;
use crate::types::Event;

/// A report's cost grows with its run. So a long run's is rewritten only when the run has grown by
/// this factor, or this much time has passed.
const GROWTH: f64 = 1.25;
const MAX_AGE: Duration = Duration::from_secs(60);

#[derive(Serialize)]
pub struct WrittenReport {
    pub path: PathBuf,
    pub bytes: u64,
    pub verdict: String,
    /// What did not fit.
    pub left_out: Vec<String>,
}

/// Writes to `path`, or else into the run's folder.
pub fn write_report(
    project: &Project,
    run: Option<&str>,
    audience: ReportAudience,
    path: Option<&Path>,
) -> Result<WrittenReport> {
    let run = Run::find(project, run)?;
    write(&run, audience, path.map_or(run.report_path(), |path| project.path(path)))
}

fn write(run: &Run, audience: ReportAudience, path: PathBuf) -> Result<WrittenReport> {
    let report = crate::report::build(run, audience)?;
    Durability::Kill.write(&path, &report.html)?;
    let bytes = report.html.len() as u64;
    Ok(WrittenReport { path, bytes, verdict: report.verdict, left_out: report.left_out })
}

/// A report can be made again at any time, so its failure never stops a run.
pub fn refresh_report(run: &Run, events: &EventSink) {
    if run.exists()
        && let Err(error) = write(run, ReportAudience::Anyone, run.report_path())
    {
        events.warn(format!("the report is not up to date: {error}"));
    }
}

/// A context whose events keep the run's report current. That holds the search up only between
/// iterations, when no task's clock is running.
pub fn with_live_report(context: &AppContext, run: &Run) -> AppContext {
    let (run, events, last) =
        (run.clone(), context.events.clone(), Mutex::new((0, Instant::now())));
    let follow = move |event: &Event| {
        let (Event::Recorded { iteration }, (written, at)) = (event, &mut *last.lock()) else {
            return;
        };
        if *iteration as f64 >= GROWTH * *written as f64 || at.elapsed() > MAX_AGE {
            refresh_report(&run, &events);
            (*written, *at) = (*iteration, Instant::now());
        }
    };
    AppContext { events: context.events.preceded_by(follow), ..context.clone() }
}
