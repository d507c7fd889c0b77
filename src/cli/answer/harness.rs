//! `answer --harness`: a harness at work in its sandbox, on one input or a batch.

use bytesize::ByteSize;
use serde_json::{Value, json};

use super::{Args, stdin};
use crate::cli::output::{self, Output, say, spending};
use crate::cli::{Exit, pick};
use crate::domain::{Domain, Task};
use crate::error::{Error, Result};
use crate::search::{Entrant, Host, Trial};
use crate::store::{Results, Split};
use crate::text;

const LARGEST_BATCH: ByteSize = ByteSize::mb(200);

pub async fn run(
    name: &str,
    typed: Option<String>,
    args: &Args,
    host: &Host,
    output: Output,
) -> Result<Exit> {
    let is_batch = typed.is_none();
    let given = match typed {
        Some(_) => stdin::added_to(typed, args.stdin).await?.unwrap_or_default(),
        None if std::io::IsTerminal::is_terminal(&std::io::stdin()) => String::new(),
        None => stdin::read(LARGEST_BATCH).await?,
    };
    if given.trim().is_empty() {
        return Err(Error::Input(
            "there is nothing to answer; write a question in quotes, or pipe JSON lines".into(),
        ));
    }
    let trial = open(name, args, host).await?;
    let domain = &trial.bench.domain;
    if domain.has_environments() {
        return Err(Error::Input(
            "this harness works in a task's container; try it with `eval`, or take it out with `export`".into(),
        ));
    }
    let (rows, inputs) =
        if is_batch { batch(&given, domain)? } else { (Vec::new(), vec![one(given, domain)]) };
    let tasks: Vec<_> = (1..)
        .zip(inputs)
        .map(|(line, input): (usize, _)| Task::bare(format!("{line:09}"), input))
        .collect();
    let results = trial.answer(&tasks).await?;
    let spent = trial.bench.meter.ledger.spent();
    let exit = match (is_batch, results.tasks().first()) {
        (true, _) => print_batch(rows, &tasks, &results),
        (false, None) => {
            Err(Error::Fault("the budget ended before the answer; raise --budget".into()))
        }
        (false, Some(result)) => match &result.failure {
            Some(failure) => Err(Error::Fault(format!("{name} failed: {failure}"))),
            None => {
                let model = trial.bench.model.as_ref().map(|model| &model.spec().name);
                let answered = json!({"answer": result.answer, "model": model, "spent": spent, "results": trial.path()});
                output.print(&answered, |it| text::of_value(&it["answer"]).into_owned())
            }
        },
    };
    say(format!("Spent {}.", spending(&spent)));
    exit
}

/// A run's candidate gets that run's domain and fixed model.
async fn open(name: &str, args: &Args, host: &Host) -> Result<Trial> {
    if !pick::is_of_run(name) || args.trial.domain.domain.is_some() {
        return args.trial.open(&[name.to_owned()], None, host).await;
    }
    let (run, candidate) = pick::candidate(Some(name), None)?;
    let (manifest, mut terms) = (run.manifest()?, args.trial.terms());
    terms.models.fixed = terms.models.fixed.or(manifest.model["name"].as_str().map(str::to_owned));
    terms.models.prices =
        manifest.settings.models.prices.into_iter().chain(terms.models.prices).collect();
    terms.no_docker |= manifest.settings.no_docker;
    let entrant = Entrant { name: candidate.candidate_id.to_string(), code: run.code(&candidate)? };
    Trial::open(Domain::load(&manifest.domain)?, vec![entrant], &terms, host).await
}

/// Text, unless the domain's inputs are not.
fn one(question: String, domain: &Domain) -> Value {
    let takes_text = domain.tasks.of(Split::Search).iter().all(|task| task.input.is_string());
    serde_json::from_str(&question).ok().filter(|_| !takes_text).unwrap_or(question.into())
}

/// Each line as an object, and its input.
fn batch(lines: &str, domain: &Domain) -> Result<(Vec<Value>, Vec<Value>)> {
    let read = |(number, line): (usize, &str)| match serde_json::from_str(line) {
        Ok(Value::Object(fields)) => {
            let input = domain.input_in(fields.clone()).unwrap_or_else(|| fields.clone().into());
            Ok((fields.into(), input))
        }
        Ok(input) => Ok((json!({"input": input}), input)),
        Err(_) => Err(Error::Input(format!(
            "line {number} of stdin is not JSON; write each as {{\"input\": ...}}"
        ))),
    };
    (1..).zip(lines.lines()).filter(|(_, line)| !line.trim().is_empty()).map(read).collect()
}

/// In the order that they came. A line without an answer says why, and makes the status 1.
fn print_batch(rows: Vec<Value>, tasks: &[Task], results: &Results) -> Result<Exit> {
    let (mut results, mut exit) = (results.tasks().iter().peekable(), Exit::Done);
    for (mut row, task) in rows.into_iter().zip(tasks) {
        let result = results.next_if(|result| result.id == task.id);
        row["answer"] = result.map(|result| result.answer.clone()).unwrap_or_default();
        if let Some(error) = result.map_or(Some("the budget ended first".to_owned()), |it| {
            it.failure.as_ref().map(ToString::to_string)
        }) {
            (row["error"], exit) = (error.into(), Exit::Fault);
        }
        output::write(&(output::tame_json(&row.to_string()) + "\n"))?;
    }
    Ok(exit)
}
