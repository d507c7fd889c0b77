//! `answer --harness`: a harness at work in its sandbox, on inputs that have no expected answer.
//!
//! `answer` with no harness is a conversation, which a front end holds with an `Assistant`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::names::{find_candidate, is_of_run};
use super::session::{EvalOptions, EvalSession, NamedHarness};
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::evaluate::Evaluator;
use crate::runtime::AppContext;
use crate::types::{Spending, Split, TaskResult};

pub struct HarnessAnswers {
    /// Each line of a batch as an object, with its result unless the budget ended first.
    pub rows: Vec<(Value, Option<TaskResult>)>,
    pub model: Option<String>,
    pub spent: Spending,
    /// The folder of the traces.
    pub results: PathBuf,
}

#[derive(Clone, Copy)]
pub enum HarnessInputs<'a> {
    One(&'a str),
    JsonLines(&'a str),
}

pub async fn answer_with(
    context: &AppContext,
    harness: &str,
    inputs: HarnessInputs<'_>,
    options: EvalOptions,
) -> Result<HarnessAnswers> {
    let session = open(context, harness, options).await?;
    let Evaluator { domain, menu, meter, .. } = &session.evaluator;
    if domain.has_environments() {
        return Err(Error::Input(
            "this harness works in a task's container; try it with `eval`, or take it out with `export`".into(),
        ));
    }
    let (rows, inputs) = match inputs {
        HarnessInputs::One(question) => (vec![Value::Null], vec![one(question.to_owned(), domain)]),
        HarnessInputs::JsonLines(lines) => batch(lines, domain)?,
    };
    let task = |(line, input): (usize, _)| Task::bare(format!("{line:09}"), input);
    let attach = |input| {
        domain.tasks.file_columns.attach(input, &context.project.path(".")).map_err(Error::Input)
    };
    let inputs = inputs.into_iter().map(attach).collect::<Result<Vec<_>>>()?;
    let tasks: Vec<_> = (1..).zip(inputs).map(task).collect();
    let results = session.answer(&tasks).await?;
    let mut results = results.tasks().iter().peekable();
    let in_order = tasks.iter().map(|task| results.next_if(|result| result.id == task.id).cloned());
    Ok(HarnessAnswers {
        rows: rows.into_iter().zip(in_order).collect(),
        model: menu.fixed.as_ref().map(|model| model.spec().name.clone()),
        spent: meter.ledger.spent(),
        results: session.path().to_owned(),
    })
}

/// A run's candidate gets that run's domain and fixed model.
async fn open(context: &AppContext, name: &str, mut options: EvalOptions) -> Result<EvalSession> {
    if !is_of_run(&context.project, name) || options.domain.is_some() {
        return EvalSession::of_names(&[name.to_owned()], None, &options, context).await;
    }
    let (run, candidate) = find_candidate(&context.project, Some(name), None)?;
    let manifest = run.manifest()?;
    options.models.fixed = options.models.fixed.or(manifest.model.map(|model| model.name));
    options.models.prices =
        manifest.options.models.prices.into_iter().chain(options.models.prices).collect();
    options.no_docker |= manifest.options.no_docker;
    let harness = NamedHarness::new(candidate.candidate_id.to_string(), run.code(&candidate)?);
    EvalSession::open(
        Domain::load(&context.project, &manifest.domain)?,
        vec![harness],
        &options,
        context,
    )
    .await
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
