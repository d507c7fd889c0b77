//! The command line. A file for each command parses its flags, calls one operation in `ops`, and
//! renders the result. Nothing else prints, or reads the current folder or the environment.

mod answer;
mod apply;
mod calibrate;
mod check;
mod ci;
mod client;
mod compare;
mod completions;
mod cost;
mod diff;
mod doctor;
mod eval;
mod exit;
mod export;
mod failures;
mod flags;
mod frontier;
mod history;
mod init;
mod init_git;
mod logging;
mod models;
mod optimize;
mod output;
mod plot;
mod progress;
mod report;
mod runs;
mod schema;
mod show;
mod signals;
mod status;
mod steer;
mod summary;
mod table;
mod test;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use serde_json::json;

use self::exit::Exit;
use self::output::Output;
use crate::error::{ErrorContext, Result};
use crate::ops;
use crate::runtime::{AppContext, Env, EventSink, Project, RunControl};
use crate::search::TryRequest;

const SKILL: &str = include_str!("../../skills/metaharness/SKILL.md");

/// Improves the code around a fixed language model, and says how sure you can be of the gain.
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with `metaharness init FILE`, or for a demonstration with no key, `metaharness optimize`."
)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// Log each task and call on stderr; -vv adds prompts and replies
    #[arg(long, short, global = true, action = clap::ArgAction::Count, display_order = 101)]
    verbose: u8,
    /// Started by the Python package, which holds the other end of stdin
    #[arg(long, hide = true)]
    client: bool,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Make a domain from examples or logs, for your app or prompt; or from a problem or a repository
    Init(Box<init::InitArgs>),
    /// Try a domain out on a few tasks, and estimate what a search would take
    Check(check::CheckArgs),
    /// Search for a better harness, then test it on held-out tasks
    Optimize(Box<optimize::OptimizeArgs>),
    /// Write the winner's change into your files, or commit it on a branch
    Apply(apply::ApplyArgs),
    /// Run the held-out test on a run's frontier and seeds
    Test(test::TestArgs),
    /// Score one harness on one split
    Eval(eval::EvalArgs),
    /// Score several harnesses or models on the same tasks, with paired intervals
    Compare(compare::CompareArgs),
    /// Write the winner, or any candidate, as a folder that runs by itself
    Export(export::ExportArgs),
    /// Ask an assistant that can search the web, edit files, run commands and check pages
    Answer(Box<answer::AnswerArgs>),
    /// Show a run's stage, spending and time left
    Status(status::StatusArgs),
    /// Show a finished run's closing table again
    Summary(flags::RunName),
    /// List the runs in this folder
    Runs(runs::RunsArgs),
    /// Show the harnesses that no other beats on every objective
    Frontier(frontier::FrontierArgs),
    /// Show a candidate, or its trace of one task
    Show(show::ShowArgs),
    /// Show how a candidate's code differs from its parent's, or another's
    Diff(diff::DiffArgs),
    /// List the search tasks that a candidate got wrong or crashed on
    Failures(failures::FailuresArgs),
    /// Write a run's report, as one HTML file
    Report(report::ReportArgs),
    /// Ask about a search as its proposers can, from history/ alone
    History(history::HistoryArgs),
    /// In a proposer's folder: run the draft on a few tasks
    Try(TryRequest),
    /// Plant known faults and cheats, and see what each stage catches
    Calibrate(calibrate::CalibrateArgs),
    /// Direct a run from another terminal
    Steer(steer::SteerArgs),
    /// List a provider's models, with their prices
    Models(models::ModelsArgs),
    /// Test the keys, the models and the sandbox
    Doctor(doctor::DoctorArgs),
    /// Print the JSON Schema of the domain file or the summary
    Schema(schema::SchemaArgs),
    /// Print a shell's completion script
    Completions(completions::CompletionsArgs),
    /// Print a skill file that teaches a coding assistant to use this tool
    Skill,
    /// Make model calls for a harness under test
    #[command(hide = true)]
    Calls(flags::EvalFlags),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let exit = start(cli).unwrap_or_else(|error| output::report(&error));
    ExitCode::from(exit as u8)
}

fn start(Cli { command, json, verbose, client }: Cli) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new().or_fault("cannot start")?;
    let context = context(verbose, client)?;
    if client && !matches!(command, CliCommand::Calls(_)) {
        client::end_with_client();
    }
    let output = Output { json };
    let exit = runtime.block_on(async {
        // Commands with nothing to lose are left to die at once.
        if matches!(
            command,
            CliCommand::Optimize(_)
                | CliCommand::Test(_)
                | CliCommand::Eval(_)
                | CliCommand::Check(_)
                | CliCommand::Calibrate(_)
                | CliCommand::Compare(_)
                | CliCommand::Answer(_)
        ) || matches!(&command, CliCommand::Init(args) if args.starts_containers())
        {
            signals::listen(context.control.clone())?;
        }
        match command {
            CliCommand::Optimize(args) => optimize::run(*args, &context, output).await,
            CliCommand::Test(args) => test::run(args, &context, output).await,
            CliCommand::Eval(args) => eval::run(args, &context, output).await,
            CliCommand::Init(args) => init::run(*args, &context, output).await,
            CliCommand::Check(args) => check::run(args, &context, output).await,
            CliCommand::Compare(args) => compare::run(args, &context, output).await,
            CliCommand::Apply(args) => apply::run(args, &context, output),
            CliCommand::Export(args) => export::run(args, &context, output),
            CliCommand::Answer(args) => answer::run(*args, &context, output).await,
            CliCommand::Status(args) => status::run(args, &context, output).await,
            CliCommand::Summary(run) => {
                output.print(&ops::summary(&context.project, run.get())?, summary::render)
            }
            CliCommand::Skill => output::write_exactly(SKILL.as_bytes()),
            CliCommand::Calls(flags) => client::answer_calls(flags, &context).await,
            CliCommand::Runs(args) => runs::run(args, &context, output),
            CliCommand::Frontier(args) => frontier::run(args, &context, output),
            CliCommand::Show(args) => show::run(args, &context, output),
            CliCommand::Diff(args) => diff::run(args, &context, output),
            CliCommand::Failures(args) => failures::run(args, &context, output),
            CliCommand::Report(args) => report::run(args, &context, output),
            CliCommand::History(args) => history::run(args, &context, output),
            CliCommand::Completions(args) => completions::run(args),
            CliCommand::Schema(args) => schema::run(args),
            CliCommand::Try(asked) => {
                let said = ops::try_draft(&context.project, &asked).await?;
                output.print(&json!({"result": said}), |_| said.clone())
            }
            CliCommand::Calibrate(args) => calibrate::run(args, &context, output).await,
            CliCommand::Steer(args) => steer::run(args, &context, output),
            CliCommand::Models(args) => models::run(args, &context, output).await,
            CliCommand::Doctor(args) => doctor::run(args, &context, output).await,
        }
    });
    // A thread that is reading stdin would never end.
    runtime.shutdown_background();
    progress::clear();
    exit
}

/// The project is the current folder.
fn context(verbose: u8, is_for_client: bool) -> Result<AppContext> {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    let mut shell: BTreeMap<_, _> = std::env::vars_os().filter_map(text).collect();
    // Through the variable, `-v` reaches the test's process too.
    shell.extend(
        logging::filter(verbose).map(|filter| (logging::VARIABLE.to_owned(), filter.to_owned())),
    );
    shell.extend(is_for_client.then(|| (client::VARIABLE.to_owned(), "1".to_owned())));
    let project = Project::new("");
    let env = Env::load(shell, &project.path(".env"))?;
    client::start(&env);
    logging::start(&env);
    Ok(AppContext {
        project,
        env,
        events: EventSink::new(progress::show),
        control: RunControl::default(),
        binary: std::env::current_exe().or_fault("cannot find this program's own file")?,
    })
}
