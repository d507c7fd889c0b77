//! `test`: the held-out test, by hand or as the last step of `optimize`.

use std::io;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::output::Output;
use super::report::Reporter;
use super::{Exit, summary};
use crate::brake::Brake;
use crate::error::{Context, Error, Result};
use crate::search::{Host, held_out};
use crate::store::Run;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: super::flags::RunName,
    /// Use the native Linux sandbox
    #[arg(long)]
    no_docker: bool,
    /// Started by `optimize`, which holds the other end of stdin
    #[arg(long, hide = true)]
    attached: bool,
}

pub async fn run(args: Args, host: &Host, reporter: &Reporter, output: Output) -> Result<Exit> {
    let run = args.run.find()?;
    if args.attached {
        follow_parent(host.brake.clone());
    } else {
        reporter.watch(run.clone());
    }
    let summary = held_out::test(&run, args.no_docker, host).await?;
    output.print(&summary, summary::render)
}

/// No memory is shared between the agents' process and the test's results.
pub async fn in_own_process(run: &Run, brake: &Brake) -> Result<Exit> {
    let failed = "cannot run the test's process";
    let mut child = Command::new(std::env::current_exe().or_fault(failed)?)
        .args(["test", run.name(), "--attached"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        // Ctrl-C then reaches it once, through its stdin.
        .process_group(0)
        .spawn()
        .or_fault(failed)?;
    let mut stdin = child.stdin.take();
    let status = tokio::select! {
        status = child.wait() => status,
        _ = brake.stopped() => {
            if let Some(stdin) = &mut stdin {
                // It may just have ended.
                let _ = stdin.write_all(b"stop\n").await;
            }
            child.wait().await
        }
    };
    let status = status.or_fault(failed)?;
    let known = [Exit::Done, Exit::Fault, Exit::BadInput, Exit::Interrupted];
    known.into_iter().find(|&exit| status.code() == Some(exit as i32)).ok_or_else(|| {
        Error::Fault(format!(
            "the test's process ended ({status}); go on with `metaharness test {}`",
            run.name()
        ))
    })
}

/// A line means stop cleanly. The end of input means that the parent is dead,
/// and no orphan may go on spending.
fn follow_parent(brake: Brake) {
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|_| brake.stop(Error::Interrupted));
        std::process::exit(Exit::Interrupted as i32);
    });
}
