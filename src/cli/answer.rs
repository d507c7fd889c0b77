//! `answer`: the proposer's tool loop, on a folder of the user's.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Serialize;

use super::Exit;
use super::flags::MoneyFlags;
use super::output::{Output, say, spending};
use crate::agent::{Agent, Toolbox, Transcript, Workspace};
use crate::domain::SandboxConfig;
use crate::error::{Context, Error, Result};
use crate::model::{Caps, Connection, Ledger, Model, ModelConfig};
use crate::sandbox::Jail;
use crate::search::{Cast, Host, cap};
use crate::store::{Price, Spent, Stage};

const FREE_ROUTER: &str = "openrouter/free";

#[derive(clap::Args)]
pub struct Args {
    /// What to ask, or to have done
    question: String,
    /// The agent's model [default: OPENROUTER_MODEL, else openrouter/free with OPENROUTER_API_KEY]
    #[arg(long)]
    model: Option<String>,
    /// The only folder that the agent can read and change
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    workspace: PathBuf,
    /// The most replies that the model may take
    #[arg(long, value_name = "N", default_value = "24")]
    max_turns: NonZeroUsize,
    #[command(flatten)]
    money: MoneyFlags,
    /// Keep the agent off the web
    #[arg(long)]
    no_web: bool,
}

#[derive(Serialize)]
struct Answered {
    answer: String,
    model: String,
    spent: Spent,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    if args.question.trim().is_empty() {
        return Err(Error::Input(
            "the question is empty; write it in quotes after `answer`".into(),
        ));
    }
    let by_key = host.env.get("OPENROUTER_API_KEY").map(|_| FREE_ROUTER.to_owned());
    let name = args.model.or_else(|| host.env.get("OPENROUTER_MODEL")).or(by_key);
    let price = name.as_deref().filter(|&name| name == FREE_ROUTER).map(|_| Price::FREE);
    let config = ModelConfig { name, price, ..ModelConfig::default() };
    let spec = Cast::agent(config, &args.money.choice(None, None), &host.env).await?.ok_or_else(|| {
        Error::Input("`answer` needs a model; pass --model, or set OPENROUTER_API_KEY in the shell or in ./.env".into())
    })?;
    let caps = Caps { dollars: cap(args.money.budget(), [&spec])?, task_runs: None };
    let meter = host.meter(Ledger::in_memory(caps));
    let model = Model::new(Connection::open(spec, &host.events).await?, &meter);

    let folder = fs::create_dir_all(&args.workspace).and_then(|()| args.workspace.canonicalize());
    let folder = folder.or_input(format_args!("cannot work in {}", args.workspace.display()))?;
    let workspace = Workspace::of_user(folder);
    let settings = SandboxConfig::default().settings(false, &host.env);
    let jail = Jail::open(&settings, &format!("answer-{}", std::process::id())).await;
    let agent = Agent {
        model: &model,
        stage: Stage::Answer,
        subject: "agent".to_owned(),
        system: include_str!("answer.md").to_owned(),
        toolbox: Toolbox::full(&workspace, &jail),
        max_turns: args.max_turns.get(),
        notes: &|| Ok(Vec::new()),
    };
    host.events.stage(&agent.subject, Stage::Answer);
    let mut transcript = Transcript::default();
    let answer = host.brake.guard(agent.respond(&mut transcript, 0, &args.question)).await;
    let spent = meter.ledger.spent();
    say(format!("Spent {}.", spending(&spent)));
    let answer = answer?
        .map_err(|gave_up| Error::Fault(format!("there is no answer: the agent {gave_up}")))?;
    output.print(&Answered { answer, model: model.spec().name.clone(), spent }, |it| {
        it.answer.clone()
    })
}
