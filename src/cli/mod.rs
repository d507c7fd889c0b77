//! The command line: a file for each command. Nothing else prints.

mod answer;
mod doctor;
mod eval;
mod flags;
mod models;
mod optimize;
mod output;
mod progress;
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
#[command(version, after_help = "Start with `metaharness optimize`, which needs no key.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Search for a better harness, then test it on held-out tasks
    Optimize(Box<optimize::Args>),
    /// Run the held-out test on a run's frontier and seeds
    Test(test::Args),
    /// Score one harness on one split
    Eval(eval::Args),
    /// Ask an agent that can read, edit and run the files in a folder
    Answer(answer::Args),
    /// Show a run's stage, spending and time left
    Status(status::Args),
    /// Direct a run from another terminal
    Steer(steer::Args),
    /// List a provider's models, with their prices
    Models(models::Args),
    /// Test the keys, the models and the sandbox
    Doctor(doctor::Args),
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
    let events = Events::new(progress::show);
    let host = Host { env: Env::load()?, events, brake: Brake::default() };
    let output = Output { json };
    let exit = runtime.block_on(async {
        // Commands with nothing to lose are left to die at once.
        if !matches!(
            command,
            Command::Status(_) | Command::Steer(_) | Command::Models(_) | Command::Doctor(_)
        ) {
            signals::listen(host.brake.clone())?;
        }
        match command {
            Command::Optimize(args) => optimize::run(*args, &host, output).await,
            Command::Test(args) => test::run(args, &host, output).await,
            Command::Eval(args) => eval::run(args, &host, output).await,
            Command::Answer(args) => answer::run(args, &host, output).await,
            Command::Status(args) => status::run(args, output).await,
            Command::Steer(args) => steer::run(args, output),
            Command::Models(args) => models::run(args, &host, output).await,
            Command::Doctor(args) => doctor::run(args, &host, output).await,
        }
    });
    // A thread that is reading stdin would never end.
    runtime.shutdown_background();
    progress::clear();
    exit
}
