//! `report`: a run as one HTML page.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bytesize::ByteSize;

use super::exit::Exit;
use super::flags::RunName;
use super::output::{Output, say};
use crate::error::{ErrorContext, Result};
use crate::ops::{self, WrittenReport};
use crate::report::ReportAudience;
use crate::runtime::AppContext;
use crate::store::Run;

#[derive(clap::Args)]
pub struct ReportArgs {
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

pub fn run(args: ReportArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let audience = if args.with_held_out { ReportAudience::Owner } else { ReportAudience::Anyone };
    let written =
        ops::write_report(&context.project, args.run.get(), audience, args.output.as_deref())?;
    if args.with_held_out {
        say(
            "warning: this report holds the held-out tasks; keep it from anything that writes a harness",
        );
    }
    if let Some(Err(error)) = args.open.then(|| open(&written.path)) {
        say(format!("warning: {error}; open the file yourself, or set BROWSER"));
    }
    output.print(&written, |WrittenReport { path, bytes, verdict, left_out }| {
        let place = format!("Report: {} ({})", path.display(), ByteSize(*bytes).display().si());
        [&[verdict.clone(), place], &left_out[..]].concat().join("\n")
    })
}

/// The last line of a command that worked on a run.
pub fn say_where(run: &Run) {
    if run.report_path().exists() {
        say(format!("Report: {}", run.report_path().display()));
    }
}

/// The browser is left running, and may outlive this process.
fn open(page: &Path) -> Result<()> {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browser = std::env::var("BROWSER")
        .ok()
        .filter(|chosen| !chosen.is_empty())
        .unwrap_or(usual.to_owned());
    let mut command = Command::new(&browser);
    command.arg(page.canonicalize().or_cannot("find", page)?);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).or_fault(format_args!("cannot start `{browser}`"))
}
