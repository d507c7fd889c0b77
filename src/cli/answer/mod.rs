//! `answer`: one question, a conversation, or a harness at work.

mod harness;
mod job;
mod lines;
mod once;
mod prose;
mod stdin;
mod tui;

use std::fs;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::exit::Exit;
use super::flags::EvalFlags;
use super::output::{Output, say, spending};
use crate::agent::{AllowedHost, WebAccess};
use crate::assistant::{Assistant, AssistantOptions, Session};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{AppContext, Project};
use crate::types::ModelChoice;

#[derive(clap::Args)]
pub struct AnswerArgs {
    /// What to ask, or to have done; piped stdin is added to it
    #[arg(value_name = "QUESTION")]
    words: Vec<String>,
    /// The agent's model [default: OPENROUTER_MODEL, else openrouter/free with OPENROUTER_API_KEY, else a very small one]
    #[arg(long)]
    model: Option<String>,
    /// The only folder that the agent can read and change; created if missing [default: .]
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<PathBuf>,
    /// The most replies that the model may take for one question
    #[arg(long, value_name = "N", default_value = "24")]
    max_turns: NonZeroUsize,
    /// No search, no fetching, and a browser for the workspace's pages only
    #[arg(long)]
    no_web: bool,
    /// Give `bash`, or a coding harness's container, the network
    #[arg(long)]
    allow_net: bool,
    /// A private host that may be fetched or opened, such as localhost:3000; may be repeated
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<AllowedHost>,
    /// Wait for piped stdin however long it takes to begin
    #[arg(long)]
    stdin: bool,
    /// A conversation, line by line
    #[arg(long, short, conflicts_with_all = ["tui", "json"])]
    interactive: bool,
    /// A conversation on the whole screen
    #[arg(long, conflicts_with = "json")]
    tui: bool,
    /// Keep the conversation in this file, and go on from what it holds
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,
    /// Go on with this folder's latest conversation
    #[arg(long = "continue", short, conflicts_with = "session")]
    resume: bool,
    /// Answer with this harness, or a run's winner; with no question, each JSON line of stdin. A
    /// coding harness, such as solo or trio, does the job in --workspace
    #[arg(long, value_name = "solo|trio|PATH|RUN[:CANDIDATE]", conflicts_with_all = ["interactive", "tui", "session", "resume"])]
    harness: Option<String>,
    #[command(flatten)]
    eval: EvalFlags,
}

pub async fn run(args: AnswerArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let typed = Some(args.words.join(" ")).filter(|question| !question.trim().is_empty());
    if let Some(name) = &args.harness {
        return harness::run(name, typed, &args, context, output).await;
    }
    let has_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    if args.tui && !(has_terminal && io::stdout().is_terminal()) {
        return Err(Error::Input("--tui needs a terminal; in a pipe, use --interactive".into()));
    }
    let named = if args.resume {
        Some(Session::latest_path(&context.project)?)
    } else {
        args.session.clone()
    };
    let is_conversation = args.interactive || args.tui;
    let question = match is_conversation {
        true => typed,
        false => {
            stdin::added_to(typed, args.stdin || named.is_none() && args.words.is_empty()).await?
        }
    };
    let no_question = || {
        Error::Input(
            "the question is empty; write it in quotes after `answer`, or pass --interactive"
                .into(),
        )
    };
    if question.is_none() && !is_conversation && named.is_none() {
        return Err(no_question());
    }

    let folder = workspace(&args, named.as_ref(), &context.project)?;
    let options = args.eval.options();
    let settings = AssistantOptions {
        models: ModelChoice { agents: args.model.clone(), ..options.models },
        budget: options.budget,
        max_turns: args.max_turns.get(),
        reach: if args.no_web { WebAccess::Nothing } else { WebAccess::Public },
        allowed: args.allow_host.clone(),
        allow_net: args.allow_net,
        can_ask: has_terminal,
    };
    let session = || match &named {
        Some(path) => Session::open(path, &folder, &context.project),
        // A question can be asked in a folder that cannot be written to.
        None => Ok(Session::fresh_path(&context.project)
            .and_then(|path| Session::open(&path, &folder, &context.project))
            .unwrap_or_default()),
    };
    let (mut assistant, updates) = tokio::select! {
        opened = Assistant::open(settings, folder.clone(), session, context) => opened?,
        reason = context.control.stopped() => return Err(reason),
    };
    if question.is_none() && !is_conversation && !assistant.session.is_unfinished() {
        return Err(no_question());
    }
    let work = async {
        match (args.tui, args.interactive) {
            (true, _) => tui::run(&mut assistant, updates, question).await,
            (_, true) => lines::run(&mut assistant, updates, question).await,
            _ => once::run(&mut assistant, updates, question, output).await,
        }
    };
    let exit = tokio::select! {
        exit = work => exit,
        reason = context.control.stopped() => Err(reason),
    };
    say(cost(&assistant));
    if let Some(path) = assistant.session.path.as_ref().filter(|_| is_conversation) {
        say(format!("The conversation is in {}; --continue goes on with it.", path.display()));
    }
    exit
}

fn cost(assistant: &Assistant<'_>) -> String {
    format!("Spent {}.", spending(&assistant.spent()))
}

/// A session goes on in its own folder. Its file may come from anyone, so that must lie within this one.
fn workspace(args: &AnswerArgs, session: Option<&PathBuf>, project: &Project) -> Result<PathBuf> {
    let here = project.absolute()?;
    let earlier = session.map(|path| Session::workspace_of(path)).transpose()?.flatten();
    let folder = match (&args.workspace, earlier.and_then(|folder| folder.canonicalize().ok())) {
        (Some(folder), _) => folder.clone(),
        (None, Some(folder)) if !folder.starts_with(&here) => {
            return Err(Error::Input(format!(
                "this session was in {0}; to go on there, pass --workspace {0}",
                folder.display()
            )));
        }
        (None, earlier) => earlier.unwrap_or(here),
    };
    fs::create_dir_all(&folder)
        .and_then(|()| folder.canonicalize())
        .or_input(format_args!("cannot work in {}", folder.display()))
}
