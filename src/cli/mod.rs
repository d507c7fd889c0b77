//! The command line: a file for each command. Nothing else prints.

mod answer;
mod attempt;
mod calibrate;
mod check;
mod compare;
mod completions;
mod diff;
mod doctor;
mod eval;
mod export;
mod failures;
mod flags;
mod frontier;
mod history;
mod init;
mod models;
mod optimize;
mod output;
mod pick;
mod plot;
mod progress;
mod report;
mod runs;
mod schema;
mod sheet;
mod show;
mod signals;
mod status;
mod steer;
mod summary;
mod test;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::output::Output;
use crate::brake::Brake;
use crate::env::Env;
use crate::error::{Context, Error, Result};
use crate::search::Host;
use crate::store::Events;

/// Improves the code around a fixed language model, and says how sure you can be of the gain.
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with `metaharness init FILE`, or for a demonstration with no key, `metaharness optimize`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make a domain from a file of labelled examples, another tool's problem, or a repository
    Init(init::Args),
    /// Try a domain out on a few tasks, and estimate what a search would take
    Check(check::Args),
    /// Search for a better harness, then test it on held-out tasks
    Optimize(Box<optimize::Args>),
    /// Run the held-out test on a run's frontier and seeds
    Test(test::Args),
    /// Score one harness on one split
    Eval(eval::Args),
    /// Score several harnesses on the same tasks, with paired intervals
    Compare(compare::Args),
    /// Write the winner, or any candidate, as a folder that runs by itself
    Export(export::Args),
    /// Ask an assistant that can search the web, edit files, run commands and check pages
    Answer(Box<answer::Args>),
    /// Show a run's stage, spending and time left
    Status(status::Args),
    /// List the runs in this folder
    Runs(runs::Args),
    /// Show the harnesses that no other beats on every objective
    Frontier(frontier::Args),
    /// Show a candidate, or its trace of one task
    Show(show::Args),
    /// Show how a candidate's code differs from its parent's, or another's
    Diff(diff::Args),
    /// List the search tasks that a candidate got wrong or crashed on
    Failures(failures::Args),
    /// Write a run's report, as one HTML file
    Report(report::Args),
    /// Ask about a search as its proposers can, from history/ alone
    History(history::Args),
    /// In a proposer's folder: run the draft on a few tasks
    Try(crate::search::Try),
    /// Plant known faults and cheats, and see what each stage catches
    Calibrate(calibrate::Args),
    /// Direct a run from another terminal
    Steer(steer::Args),
    /// List a provider's models, with their prices
    Models(models::Args),
    /// Test the keys, the models and the sandbox
    Doctor(doctor::Args),
    /// Print the JSON Schema of the domain file or the summary
    Schema(schema::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

/// The exit status.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Fault = 1,
    BadInput = 2,
    Interrupted = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error {
            Error::Spent(_) | Error::Halted => Self::Done,
            Error::Fault(_) => Self::Fault,
            Error::Input(_) => Self::BadInput,
            Error::Interrupted => Self::Interrupted,
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let exit = start(cli).unwrap_or_else(|error| output::report(&error));
    ExitCode::from(exit as u8)
}

fn start(Cli { command, json }: Cli) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new().or_fault("cannot start")?;
    let env = Env::load()?;
    let reporter = report::Reporter::default();
    let follow = reporter.follower();
    let events = Events::new(move |event| {
        progress::show(event);
        follow(event);
    });
    let host = Host { env, events, brake: Brake::default() };
    let output = Output { json };
    let exit = runtime.block_on(async {
        // Commands with nothing to lose are left to die at once.
        if matches!(
            command,
            Command::Optimize(_)
                | Command::Test(_)
                | Command::Eval(_)
                | Command::Check(_)
                | Command::Calibrate(_)
                | Command::Compare(_)
                | Command::Answer(_)
        ) || matches!(&command, Command::Init(args) if args.starts_containers())
        {
            signals::listen(host.brake.clone())?;
        }
        match command {
            Command::Optimize(args) => optimize::run(*args, &host, output).await,
            Command::Test(args) => test::run(args, &host, &reporter, output).await,
            Command::Eval(args) => eval::run(args, &host, output).await,
            Command::Init(args) => init::run(args, &host, output).await,
            Command::Check(args) => check::run(args, &host, output).await,
            Command::Compare(args) => compare::run(args, &host, output).await,
            Command::Export(args) => export::run(args, output),
            Command::Answer(args) => answer::run(*args, &host, output).await,
            Command::Status(args) => status::run(args, output).await,
            Command::Runs(args) => runs::run(args, output),
            Command::Frontier(args) => frontier::run(args, output),
            Command::Show(args) => show::run(args, output),
            Command::Diff(args) => diff::run(args, output),
            Command::Failures(args) => failures::run(args, output),
            Command::Report(args) => report::run(args, &reporter, output),
            Command::History(args) => history::run(args, output),
            Command::Completions(args) => completions::run(args),
            Command::Schema(args) => schema::run(args),
            Command::Try(asked) => attempt::run(asked, output).await,
            Command::Calibrate(args) => calibrate::run(args, &host, output).await,
            Command::Steer(args) => steer::run(args, output),
            Command::Models(args) => models::run(args, &host, output).await,
            Command::Doctor(args) => doctor::run(args, &host, output).await,
        }
    });
    // A thread that is reading stdin would never end.
    runtime.shutdown_background();
    progress::clear();
    reporter.finish();
    exit
}
