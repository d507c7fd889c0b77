//! For `check`: what stops an app from running in a sandbox, and what to do about it.

use std::collections::BTreeSet;

use super::session::EvalSession;
use crate::domain::AppFiles;
use crate::domain::app::named_models;
use crate::error::Result;
use crate::evaluate::trajectory;
use crate::text::{self, regex};
use crate::types::{TaskResult, TaskResults};

const MAX_REFUSALS: usize = 5;

/// Sentences, on the app's results so far. Without an app, none.
pub(super) fn problems(session: &EvalSession) -> Result<Vec<String>> {
    let Some(app) = session.evaluator.domain.app_files()? else { return Ok(Vec::new()) };
    let folder = session.folder_of(0);
    let (results, setup) = (folder.results()?, folder.setup()?);
    let traces = results.tasks().iter().map(|task| folder.trace_path(&task.id));
    let mut refusals = BTreeSet::new();
    for path in traces.chain([folder.learn_trace_path()]) {
        refusals.extend(trajectory::refusals(&trajectory::entries(&path)?).map(of_refusal));
    }
    if session.evaluator.domain.has_environments() {
        return Ok(refusals.into_iter().take(MAX_REFUSALS).collect());
    }
    let failures = results.tasks().iter().filter_map(|task| task.failure.as_ref());
    let failure = setup.failure.iter().chain(failures).next();
    let of_answers = failure.is_none().then(|| of_answers(session, &results)).flatten();
    let advice = failure.and_then(|failure| advice(&failure.message, app));
    let refusals = refusals.into_iter().take(MAX_REFUSALS);
    Ok(refusals.chain(advice).chain(of_answers).chain(of_models(session, app)).collect())
}

fn of_refusal(refusal: &str) -> String {
    let Some(address) = refusal.strip_suffix(" is not in sandbox.allow_hosts") else {
        return format!("A request of the app's was refused: {refusal}.");
    };
    let is_provider = regex!(
        r"openai\.(?:azure\.)?com:|anthropic\.com:|openrouter\.ai:|groq\.com:|generativelanguage\.|:11434$"
    );
    match is_provider.is_match(address) {
        true => format!(
            "The app tried to reach {address}, a model's server, by itself. Have it take its address \
             from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, as the SDKs do by default, and name the model \
             under [model]."
        ),
        false => format!(
            "The app tried to reach {address}, and a sandbox has no network. If it needs that, add \
             allow_hosts = [\"{address}\"] under [sandbox]."
        ),
    }
}

/// By what Python and Node say.
fn advice(failure: &str, app: &AppFiles) -> Option<String> {
    let named = |pattern: &regex::Regex| Some(pattern.captures_iter(failure).last()?[1].to_owned());
    let left_out = app.with_answers.iter().chain(&app.unsearchable);
    let mut left_out =
        left_out.filter(|name| failure.contains(name.rsplit('/').next().unwrap_or(name)));
    Some(if let Some(name) = left_out.next() {
        format!(
            "The app needs {name}, which is left out, as held-out answers are or may be in it. Take \
             those rows out or, if it has none, set allow_answers_in_files = true."
        )
    } else if let Some(module) = named(regex!(r"No module named '([^']+)'")) {
        format!(
            "The app imports {module}, which the sandbox lacks. List its package in requirements.txt \
             or pyproject.toml, or in another file that app.requirements names."
        )
    } else if let Some(package) = named(regex!(r"Cannot find (?:module|package) '([^'./][^']*)'")) {
        format!(
            "The app needs the package {package}. Install it, and add include = [\"node_modules\"] under [app]."
        )
    } else if let Some(name) = named(regex!(r"KeyError: '([A-Z][A-Z0-9_]+)'")) {
        format!(
            "The app reads the variable {name}, and gets none of yours, nor a .env. Under [app], add \
             env = {{ {name} = \"...\" }}, with a value that candidates may see."
        )
    } else if let Some(program) =
        named(regex!(r"(?s)_execute_child.*No such file or directory: '([^']+)'"))
    {
        format!(
            "The sandbox has no `{program}`. Set sandbox.image to an image that has both it and python3."
        )
    } else if let Some(path) =
        named(regex!(r"(?i)no such file or directory[:,] (?:open )?'([^']+)'"))
    {
        format!(
            "The app opens {path}, and gets only the files that git sees, less secrets and links. If \
             git ignores it, add it to app.include."
        )
    } else if regex!(r"(?is)exited with status.*\busage\b").is_match(failure) {
        "The app gets each input on stdin. To give it as an argument, add \"{input}\" to app.command.".to_owned()
    } else if regex!(r"fetch failed|ECONNREFUSED|EAI_AGAIN|ENOTFOUND|ENETUNREACH").is_match(failure)
    {
        "A sandbox has no network. Have the app take its model's address from OPENAI_BASE_URL, and list other services in sandbox.allow_hosts.".to_owned()
    } else {
        return None;
    })
}

fn of_answers(session: &EvalSession, results: &TaskResults) -> Option<String> {
    let (tasks, first) = (results.tasks(), results.tasks().first()?);
    let is_wrapped = |task: &TaskResult| {
        task.answer.is_object() && task.expected.is_string() && task.score < 1.0
    };
    if session.evaluator.menu.has_language_model() && tasks.iter().all(|task| task.usage.calls == 0)
    {
        return Some(format!(
            "The app called no model on {}, and answered `{}`. It may be hiding an error: its traces are in {}.",
            text::count(tasks.len(), "task"),
            text::headline(&text::of_value(&first.answer), 100),
            session.path().display()
        ));
    }
    if let Some(fields) = first.answer.as_object().filter(|_| tasks.iter().all(is_wrapped)) {
        return Some(format!(
            "The app returns an object, and the expected answers are text. Under [app], set `output` to one of its fields: {}.",
            text::name_some(&Vec::from_iter(fields.keys()), "field")
        ));
    }
    let [input, answer, expected] = [&first.input, &first.answer, &first.expected]
        .map(|value| text::headline(&trajectory::without_files(value), 100));
    tasks.iter().all(|task| task.score == 0.0).then(|| {
        format!(
            "The app scored nothing on {}. For `{input}` it answered `{answer}`, where `{expected}` is \
             expected. If that is its usual kind of answer, go on: a search can improve it. If not, \
             see the traces in {}.",
            text::count(tasks.len(), "task"),
            session.path().display()
        )
    })
}

/// One model may stand in for the app's, but not for several without a word.
fn of_models(session: &EvalSession, app: &AppFiles) -> Option<String> {
    let (named, menu) = (named_models(&app.files), &session.evaluator.menu);
    let has_choice = menu.others.iter().any(|(_, model)| !model.spec().embeds());
    let fixed = &menu.fixed.as_ref().filter(|_| named.len() > 1 && !has_choice)?.spec().name;
    Some(format!(
        "The app's files name several models ({}), and {fixed} answers for them all. If it calls more than one, add the others under [models].",
        text::name_some(&named, "model")
    ))
}
