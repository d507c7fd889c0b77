//! `answer --harness`: a harness at work in its sandbox, on one input or a batch.

use bytesize::ByteSize;
use serde_json::{Value, json};

use super::{AnswerArgs, job, stdin};
use crate::cli::exit::Exit;
use crate::cli::output::{self, Output, say, spending};
use crate::error::{Error, Result};
use crate::ops::{self, AnsweringHarness, HarnessAnswers, HarnessInputs, JobRequest};
use crate::runtime::AppContext;
use crate::text;
use crate::types::TaskResult;

const MAX_BATCH_SIZE: ByteSize = ByteSize::mb(200);

pub async fn run(
    name: &str,
    typed: Option<String>,
    args: &AnswerArgs,
    context: &AppContext,
    output: Output,
) -> Result<Exit> {
    let mut options = args.eval.options();
    options.models.fixed = options.models.fixed.or(args.model.clone());
    let harness = AnsweringHarness::find(context, name, options)?;
    if harness.needs_workspace() {
        let waits = args.stdin || typed.is_none();
        let instruction = stdin::added_to(typed, waits).await?;
        let instruction =
            &instruction.ok_or(Error::Input("say in quotes what is to be done".into()))?;
        let workspace = &super::workspace(args, None, &context.project)?;
        let request = JobRequest { workspace, instruction, has_network: args.allow_net };
        return job::run(harness, request, context, output).await;
    }
    let is_batch = typed.is_none();
    let given = match typed {
        Some(_) => stdin::added_to(typed, args.stdin).await?.unwrap_or_default(),
        None if std::io::IsTerminal::is_terminal(&std::io::stdin()) => String::new(),
        None => stdin::read(MAX_BATCH_SIZE).await?,
    };
    if given.trim().is_empty() {
        return Err(Error::Input(
            "there is nothing to answer; write a question in quotes, or pipe JSON lines".into(),
        ));
    }
    let inputs =
        if is_batch { HarnessInputs::JsonLines(&given) } else { HarnessInputs::One(&given) };
    let HarnessAnswers { rows, model, spent, results } =
        ops::answer_with(context, harness, inputs).await?;
    let exit = match rows.first().and_then(|(_, result)| result.as_ref()) {
        _ if is_batch => print_batch(rows),
        None => Err(Error::Fault("the budget ended before the answer; raise --budget".into())),
        Some(TaskResult { failure: Some(failure), .. }) => {
            Err(Error::Fault(format!("{name} failed: {failure}")))
        }
        Some(TaskResult { answer, .. }) => {
            let answered =
                json!({"answer": answer, "model": model, "spent": spent, "results": results});
            output.print(&answered, |_| text::of_value(answer).into_owned())
        }
    };
    say(format!("Spent {}.", spending(&spent)));
    exit
}

/// A line without an answer says why, and makes the status 1.
fn print_batch(rows: Vec<(Value, Option<TaskResult>)>) -> Result<Exit> {
    let mut exit = Exit::Done;
    for (mut row, result) in rows {
        let (answer, error) = match result {
            Some(result) => (result.answer, result.failure.map(|failure| failure.message)),
            None => (Value::Null, Some("the budget ended first".to_owned())),
        };
        row["answer"] = answer;
        if let Some(error) = error {
            (row["error"], exit) = (error.into(), Exit::Fault);
        }
        output::write(&(output::escape_control_in_json(&row.to_string()) + "\n"))?;
    }
    Ok(exit)
}
