//! `test`: the held-out test, by hand or as the last step of `optimize`.

use std::io;

use super::exit::Exit;
use super::flags::RunName;
use super::output::Output;
use super::{report, summary};
use crate::error::{Error, Result};
use crate::ops;
use crate::runtime::{AppContext, RunControl};
use crate::store::Run;

#[derive(clap::Args)]
pub struct TestArgs {
    #[command(flatten)]
    run: RunName,
    /// Use the native Linux sandbox
    #[arg(long)]
    no_docker: bool,
    /// Also test the seed with majority voting, at the winner's cost
    #[arg(long)]
    control: bool,
    /// Started by `optimize`, which holds the other end of stdin
    #[arg(long, hide = true)]
    attached: bool,
}

pub async fn run(args: TestArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let run = Run::find(&context.project, args.run.get())?;
    if args.attached {
        follow_parent(context.control.clone());
        let tested = ops::test(context, &run, args.no_docker, args.control).await.map(drop);
        return Output { json: true }.print(&tested, |_| String::new());
    }
    output
        .print(&ops::test(context, &run, args.no_docker, args.control).await?, summary::render)?;
    report::say_where(&run);
    Ok(Exit::Done)
}

/// A line means stop cleanly. The end of input means that the parent is dead,
/// and no orphan may go on spending.
fn follow_parent(control: RunControl) {
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|_| control.stop(Error::Interrupted));
        std::process::exit(Exit::Interrupted as i32);
    });
}
