//! `status`: where a run stands, from any terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use super::exit::Exit;
use super::flags::RunName;
use super::output::{self, Output, escape_control, spending, table};
use super::summary;
use crate::error::{ErrorContext, Result};
use crate::ops;
use crate::results::{RunState, RunStatus};
use crate::runtime::AppContext;
use crate::text::{dollars, place_among};
use crate::types::{SpendingTotals, Standing};

const REFRESH: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct StatusArgs {
    #[command(flatten)]
    run: RunName,
    /// Keep showing it until the run stops; with --json, a line for each change
    #[arg(long)]
    watch: bool,
}

pub async fn run(args: StatusArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let first = ops::status(&context.project, args.run.get())?;
    if !args.watch {
        return output.print(&first, render);
    }
    let (mut shown, mut was_live) = (String::new(), false);
    loop {
        let status = ops::status(&context.project, Some(&first.run))?;
        let text = match output.json {
            true => serde_json::to_string(&status).or_fault("cannot encode the status")? + "\n",
            false if io::stdout().is_terminal() => {
                format!("{CLEAR_SCREEN}{}\n", escape_control(&render(&status)))
            }
            false => escape_control(&render(&status)) + "\n\n",
        };
        let is_read = text == shown || output::write(&text)?;
        // A run is free for a moment between its search and its test.
        if !is_read || !(status.is_live() || was_live) {
            return Ok(Exit::Done);
        }
        (shown, was_live) = (text, status.is_live());
        tokio::time::sleep(REFRESH).await;
    }
}

fn render(status: &RunStatus) -> String {
    let RunStatus { run, iteration, iterations, spent, .. } = status;
    let resume = format!("`metaharness optimize --resume {run}` continues it");
    let state = match (status.state, status.awaiting, &status.reason) {
        (RunState::Waiting, Some(id), _) => format!("waits for `metaharness steer --approve {id}`"),
        (RunState::Running | RunState::Waiting, ..) => "is running".to_owned(),
        (RunState::Paused, ..) => {
            "is paused; `metaharness steer --continue` continues it".to_owned()
        }
        (RunState::Stopped, _, Some(reason)) => format!("has stopped: {reason}"),
        (RunState::Stopped, _, None) => "has finished".to_owned(),
        (RunState::Killed, ..) => format!("was killed; {resume}"),
    };
    let mut lines = vec![
        format!("Run {run} {state}"),
        format!("Iteration: {}", place_among(*iteration, *iterations)),
    ];
    for work in &status.working {
        let tasks =
            work.tasks.map_or(String::new(), |(done, all)| format!(", {done} of {all} tasks"));
        lines.push(format!("Now:       {}: {}{tasks}", work.subject, work.stage));
    }
    if status.is_live()
        && status.stopped.is_none()
        && (iterations.is_some() || status.seconds_left.is_some())
    {
        let about = |seconds: f64| {
            format!("about {}", humantime::format_duration(Duration::from_secs(seconds as u64)))
        };
        lines.push(format!(
            "Time left: {}",
            status.seconds_left.map_or("known after the first iteration".to_owned(), about)
        ));
    }
    lines.push(format!("Spent:     {}", spending(spent)));
    lines.extend(status.budget.map(|budget| format!("Budget:    {}", dollars(budget))));
    let label = |standing: &Standing| {
        standing.outcome.map_or("at work".to_owned(), |outcome| outcome.to_string())
    };
    lines.extend([String::new(), summary::standings(&Vec::from_iter(&status.candidates), label)]);
    let bill = |(name, tally): (String, &SpendingTotals)| {
        let sum = tally.dollars.map_or("?".to_owned(), dollars);
        vec![
            name,
            sum,
            tally.calls.to_string(),
            tally.cached_calls.to_string(),
            tally.tokens.to_string(),
        ]
    };
    let by_stage = spent.by_stage.iter().map(|(stage, tally)| (stage.to_string(), tally));
    let by_model = spent.by_model.iter().map(|(model, tally)| (model.clone(), tally));
    let header = ["stage or model", "dollars", "calls", "cached", "tokens"];
    lines.extend([String::new(), table(&header, 1, by_stage.chain(by_model).map(bill))]);
    lines.join("\n")
}
