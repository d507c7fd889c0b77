//! Takes a candidate out of its run, as a folder that needs only Python.

use serde_json::{Map, Value, json};

use crate::error::{ErrorContext, Result};
use crate::evaluate::REPLY_TOKENS;
use crate::model::{Provider, THINKING_MARKS};
use crate::results::summarise;
use crate::store::{FileTree, Run, files};
use crate::template;
use crate::types::{Candidate, Manifest, StopReason};

/// The package that holds all that is ours, beside the harness's own files.
const PACKAGE: &str = "exported";

pub struct StandaloneFiles {
    pub files: FileTree,
    /// The script that runs it.
    pub entry: &'static str,
    /// Its model ran inside metaharness, so the folder has no address to call.
    pub needs_server: bool,
}

pub fn standalone(run: &Run, candidate: &Candidate) -> Result<StandaloneFiles> {
    let (manifest, mut files) = (run.manifest()?, with_knobs(run, candidate)?);
    let command = files.command().ok().flatten();
    let settings = settings(&manifest, command.as_deref())?;
    let mut ours = FileTree::default();
    ours.insert("__init__.py", include_str!("templates/exported/__init__.py"));
    ours.insert("context.py", include_str!("templates/exported/context.py"));
    ours.insert("settings.json", format!("{settings:#}\n"));
    if command.is_some() {
        ours.insert("program.py", include_str!("../../../docker/runner/program.py"));
    }
    let uses_openai = files.mentions("openai");
    if uses_openai {
        ours.insert("endpoint.py", include_str!("../../../docker/runner/endpoint.py"));
        ours.insert("openai_api.py", include_str!("../../../docker/runner/openai_api.py"));
    }
    // The examples are the user's data: they are shipped only to code that asks for them.
    let examples =
        files::read(&run.history_path().join("train.jsonl"))?.filter(|_| files.mentions("learn"));
    let has_examples = examples.is_some();
    examples.into_iter().for_each(|examples| ours.insert("train.jsonl", examples));
    if files.mentions("resources") {
        ours.extend(run.resources(&manifest)?.within("resources"));
    }

    let free = |usual, other| if files.get(usual).is_none() { usual } else { other };
    let (entry, readme) = (free("run.py", "run_exported.py"), free("README.md", "EXPORTED.md"));
    let summary = summarise(run, StopReason::Operator, None)?;
    let needs_server = settings["base_url"].is_null() && !settings["model"].is_null();
    let values = json!({
        "needs_server": needs_server,
        "run": run.name(),
        "candidate": candidate,
        "standing": summary.candidates.iter().find(|standing| standing.candidate_id == candidate.candidate_id),
        "summary": Some(&summary).filter(|summary| summary.winner == Some(candidate.candidate_id)),
        "caveats": summary.caveats,
        "settings": settings,
        "entry": entry,
        "module": entry.trim_end_matches(".py"),
        "has_examples": has_examples,
        "has_requirements": files.get(FileTree::REQUIREMENTS).is_some(),
        "uses_openai": uses_openai,
        "runs_commands": files.mentions("ctx.exec"),
    });
    files.insert(readme, template::render(include_str!("templates/README.md"), &values)? + "\n");
    files.insert(entry, include_str!("templates/run.py"));
    files.extend(ours.within(PACKAGE));
    Ok(StandaloneFiles { files, entry, needs_server })
}

/// Its code, with the value of every knob written out, defaults too.
fn with_knobs(run: &Run, candidate: &Candidate) -> Result<FileTree> {
    let mut code = run.code(candidate)?;
    let set = code.get(FileTree::KNOBS).map(serde_json::from_slice::<Map<_, _>>).transpose();
    let mut knobs =
        set.or_input(format_args!("cannot read its {}", FileTree::KNOBS))?.unwrap_or_default();
    knobs.extend(candidate.knobs.iter().map(|knob| (knob.name.clone(), knob.value.clone())));
    if !knobs.is_empty() {
        code.insert(FileTree::KNOBS, format!("{:#}\n", Value::Object(knobs)));
    }
    Ok(code)
}

/// All that the gateway added to the harness's requests.
fn settings(manifest: &Manifest, command: Option<&[String]>) -> Result<Value> {
    let (provider, id) = manifest.model_name().map(Provider::split).transpose()?.unzip();
    let model = manifest.model.clone().unwrap_or_default();
    // An embedded model needs a server now, and any will speak as OpenAI does.
    let provider =
        provider.filter(|&provider| provider != Provider::Embedded).unwrap_or(Provider::OpenAi);
    let mut extra = match provider {
        Provider::OpenRouter => json!({
            "provider": model.routing,
            "reasoning": model.reasoning_effort.map(|effort| json!({"effort": effort})),
            "plugins": [{"id": "context-compression", "enabled": false}],
        }),
        _ => json!({"reasoning_effort": model.reasoning_effort}),
    };
    extra.as_object_mut().into_iter().for_each(|extra| extra.retain(|_, value| !value.is_null()));
    let own_key = provider.variable("API_KEY");
    let is_official = model.address.as_deref().is_some_and(|address| provider.owns(address));
    Ok(json!({
        "version": 1,
        "model": id,
        "base_url": model.address,
        "base_url_variable": provider.variable("BASE_URL"),
        "provider_key_variable": own_key,
        "key_variable": model.key_variable.as_ref().or(is_official.then_some(&own_key)),
        "temperature": model.temperature.unwrap_or(0.0),
        "max_tokens": model.max_tokens.unwrap_or(REPLY_TOKENS),
        "longest_reply": manifest.longest_reply.unwrap_or(u32::MAX),
        "thinking_marks": THINKING_MARKS,
        "extra": extra,
        "command": command,
    }))
}
