//! `answer --harness`: a harness at work in its sandbox, on inputs that have no expected answer.
//!
//! `answer` with no harness is a conversation, which a front end holds with an `Assistant`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::names::{find_candidate, find_harnesses, is_of_run, locate_domain};
use super::session::{EvalOptions, EvalSession, NamedHarness};
use crate::dataset::Task;
use crate::domain::{Domain, bundled, locate};
use crate::error::{Error, Result};
use crate::evaluate::Evaluator;
use crate::runtime::AppContext;
use crate::types::{DomainSource, Spending, Split, TaskResult};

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

/// A harness that has been found, and is ready to be given work.
pub struct AnsweringHarness {
    pub(super) domain: Domain,
    pub(super) harness: NamedHarness,
    pub(super) options: EvalOptions,
}

impl AnsweringHarness {
    pub fn find(context: &AppContext, name: &str, mut options: EvalOptions) -> Result<Self> {
        let (domain, harness) = find_with_domain(context, name, &mut options)?;
        Ok(Self { domain, harness, options })
    }

    /// Whether it works on files, and gives no answer.
    pub fn needs_workspace(&self) -> bool {
        self.domain.has_environments()
    }
}

pub async fn answer_with(
    context: &AppContext,
    AnsweringHarness { domain, harness, options }: AnsweringHarness,
    inputs: HarnessInputs<'_>,
) -> Result<HarnessAnswers> {
    let session = EvalSession::open(domain, vec![harness], &options, context).await?;
    let Evaluator { domain, menu, meter, .. } = &session.evaluator;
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

/// The harness that `name` stands for, with its domain. A run's candidate gets that run's domain and
/// fixed model, and the bundled coding seeds can be had in any folder.
fn find_with_domain(
    context: &AppContext,
    name: &str,
    options: &mut EvalOptions,
) -> Result<(Domain, NamedHarness)> {
    let project = &context.project;
    if is_of_run(project, name) && options.domain.is_none() {
        let (run, candidate) = find_candidate(project, Some(name), None)?;
        let manifest = run.manifest()?;
        options.models.fixed =
            options.models.fixed.take().or(manifest.model.map(|model| model.name));
        let given = std::mem::take(&mut options.models.prices);
        options.models.prices = manifest.options.models.prices.into_iter().chain(given).collect();
        options.no_docker |= manifest.options.no_docker;
        let harness = NamedHarness::new(candidate.candidate_id.to_string(), run.code(&candidate)?);
        return Ok((Domain::load(project, &manifest.domain)?, harness));
    }
    let find = |source| {
        let domain = Domain::load(project, &source)?;
        Ok((find_harnesses(project, &[name.to_owned()], &domain)?.remove(0), domain))
    };
    let is_bundled_seed = options.domain.is_none() && bundled::CODING_SEEDS.contains(&name);
    let (harness, domain) = match is_bundled_seed {
        false => find(locate_domain(context, options.domain.as_deref())?)?,
        true => find(locate(project, None)?)
            .or_else(|_: Error| find(DomainSource::Bundled(bundled::CODING.to_owned())))?,
    };
    Ok((domain, harness))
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
