//! `report`, and keeping `report.html` current while other commands work on a run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use bytesize::ByteSize;
use serde::Serialize;

use super::Exit;
use super::flags::RunName;
use super::output::{Output, say};
use crate::error::{Context, Result};
use crate::report::{self, Audience};
use crate::store::files::Durability;
use crate::store::{Event, Run};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunName,
    /// Open it in your browser
    #[arg(long)]
    open: bool,
    /// Include the validation and test tasks, with their answers and traces
    #[arg(long)]
    with_held_out: bool,
    /// Where to write it [default: report.html in the run's folder]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct Written {
    path: PathBuf,
    bytes: u64,
    verdict: String,
    /// What did not fit.
    left_out: Vec<String>,
}

pub fn run(args: Args, reporter: &Reporter, output: Output) -> Result<Exit> {
    let run = args.run.find()?;
    let audience = if args.with_held_out { Audience::Owner } else { Audience::Anyone };
    let written = reporter.write(&run, audience, args.output.unwrap_or(run.report_path()))?;
    if args.with_held_out {
        say(
            "warning: this report holds the held-out tasks; keep it from anything that writes a harness",
        );
    }
    if let Some(Err(error)) = args.open.then(|| open(&written.path)) {
        say(format!("warning: {error}; open the file yourself, or set BROWSER"));
    }
    output.print(&written, |Written { path, bytes, verdict, left_out }| {
        let place = format!("Report: {} ({})", path.display(), ByteSize(*bytes).display().si());
        [&[verdict.clone(), place], &left_out[..]].concat().join("\n")
    })
}

/// Rewrites the report of the run that this process works on.
#[derive(Clone, Default)]
pub struct Reporter {
    run: Arc<OnceLock<Run>>,
}

impl Reporter {
    pub fn watch(&self, run: Run) {
        self.run.get_or_init(|| run);
    }

    /// An observer of events. It holds the search up only between iterations,
    /// when no task's clock is running.
    pub fn follower(&self) -> impl Fn(&Event) + use<> {
        let reporter = self.clone();
        move |event| match event {
            Event::Started { run, .. } => {
                Run::find(Some(run)).into_iter().for_each(|run| reporter.watch(run))
            }
            Event::Recorded { .. } => drop(reporter.refresh()),
            _ => {}
        }
    }

    /// However the work ended.
    pub fn finish(&self) {
        if let Some(written) = self.refresh() {
            say(format!("Report: {}", written.path.display()));
        }
    }

    /// A report can be made again at any time, so its failure never stops a run.
    fn refresh(&self) -> Option<Written> {
        let run = self.run.get()?;
        let written = self.write(run, Audience::Anyone, run.report_path());
        written
            .inspect_err(|error| say(format!("warning: the report is not up to date: {error}")))
            .ok()
    }

    fn write(&self, run: &Run, audience: Audience, path: PathBuf) -> Result<Written> {
        let report = report::build(run, audience)?;
        Durability::Kill.write(&Path::new(".").join(&path), &report.html)?;
        let bytes = report.html.len() as u64;
        Ok(Written { path, bytes, verdict: report.verdict, left_out: report.left_out })
    }
}

/// The browser is left running, and may outlive this process.
fn open(page: &Path) -> Result<()> {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browser =
        std::env::var("BROWSER").ok().filter(|it| !it.is_empty()).unwrap_or(usual.to_owned());
    let mut command = Command::new(&browser);
    command.arg(page.canonicalize().or_cannot("find", page)?);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).or_fault(format_args!("cannot start `{browser}`"))
}
