//! Takes a candidate out of its run, as a folder that needs only Python.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::error::{Context, Result};
use crate::evaluate::REPLY_TOKENS;
use crate::history::History;
use crate::model::{Provider, THINKING_MARKS};
use crate::results::summarise;
use crate::store::{Candidate, Code, Manifest, Run, Stopped, files};
use crate::template;

/// The package that holds all that is ours, beside the harness's own files.
const PACKAGE: &str = "exported";

pub struct Export {
    pub files: Code,
    /// The script that runs it.
    pub entry: &'static str,
    /// Its model ran inside metaharness, so the folder has no address to call.
    pub needs_server: bool,
}

pub fn folder(run: &Run, candidate: &Candidate) -> Result<Export> {
    let (manifest, mut files) = (run.manifest()?, with_knobs(run, candidate)?);
    let command = files.command().ok().flatten();
    let settings = settings(&manifest, command.as_deref())?;
    let mut ours = Code::default();
    ours.insert("__init__.py", include_str!("templates/exported/__init__.py"));
    ours.insert("context.py", include_str!("templates/exported/context.py"));
    ours.insert("settings.json", format!("{settings:#}\n"));
    if command.is_some() {
        ours.insert("program.py", include_str!("../../docker/runner/program.py"));
    }
    let uses_openai = files.mentions("openai");
    if uses_openai {
        ours.insert("endpoint.py", include_str!("../../docker/runner/endpoint.py"));
        ours.insert("openai_api.py", include_str!("../../docker/runner/openai_api.py"));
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
    let summary = summarise(run, Stopped::Operator, None)?;
    let needs_server = settings["base_url"].is_null() && !settings["model"].is_null();
    let values = json!({
        "needs_server": needs_server,
        "run": run.name(),
        "candidate": candidate,
        "standing": summary.candidates.iter().find(|it| it.candidate_id == candidate.candidate_id),
        "summary": Some(&summary).filter(|it| it.winner == Some(candidate.candidate_id)),
        "caveats": summary.caveats,
        "settings": settings,
        "entry": entry,
        "module": entry.trim_end_matches(".py"),
        "has_examples": has_examples,
        "has_requirements": files.get(Code::REQUIREMENTS).is_some(),
        "uses_openai": uses_openai,
        "runs_commands": files.mentions("ctx.exec"),
    });
    files.insert(readme, template::render(include_str!("templates/README.md"), &values)? + "\n");
    files.insert(entry, include_str!("templates/run.py"));
    files.extend(ours.within(PACKAGE));
    Ok(Export { files, entry, needs_server })
}

/// The changes from the seed that `candidate` descends from.
pub fn patch(run: &Run, candidate: &Candidate) -> Result<Vec<u8>> {
    let history = History::load(run)?;
    let mut seed = candidate;
    while let Some(parent) = seed.parent {
        seed = history.get(parent)?;
    }
    let (old, new) = (run.code(seed)?, run.code(candidate)?);
    // A seed that is one file has its own name for the user.
    let origin = Path::new(seed.proposal.trim_start_matches("Seed: "));
    let is_one_file = origin.extension().is_some_and(|it| it == "py") && old.files().count() == 1;
    let name =
        origin.file_name().and_then(OsStr::to_str).filter(|_| is_one_file).unwrap_or(Code::ENTRY);
    new.renamed(Code::ENTRY, name).patch_from(&old.renamed(Code::ENTRY, name))
}

/// Its code, with the value of every knob written out, defaults too.
fn with_knobs(run: &Run, candidate: &Candidate) -> Result<Code> {
    let mut code = run.code(candidate)?;
    let set = code.get(Code::KNOBS).map(serde_json::from_slice::<Map<_, _>>).transpose();
    let mut knobs =
        set.or_input(format_args!("cannot read its {}", Code::KNOBS))?.unwrap_or_default();
    knobs.extend(candidate.knobs.iter().map(|knob| (knob.name.clone(), knob.value.clone())));
    if !knobs.is_empty() {
        code.insert(Code::KNOBS, format!("{:#}\n", Value::Object(knobs)));
    }
    Ok(code)
}

/// All that the gateway added to the harness's requests.
fn settings(manifest: &Manifest, command: Option<&[String]>) -> Result<Value> {
    let model = &manifest.model;
    let (provider, id) = model["name"].as_str().map(Provider::split).transpose()?.unzip();
    // An embedded model needs a server now, and any will speak as OpenAI does.
    let provider = provider.filter(|&it| it != Provider::Embedded).unwrap_or(Provider::OpenAi);
    let mut extra = match provider {
        Provider::OpenRouter => json!({
            "provider": model["routing"],
            "reasoning": model["reasoning_effort"].as_str().map(|effort| json!({"effort": effort})),
            "plugins": [{"id": "context-compression", "enabled": false}],
        }),
        _ => json!({"reasoning_effort": model["reasoning_effort"]}),
    };
    extra.as_object_mut().into_iter().for_each(|extra| extra.retain(|_, value| !value.is_null()));
    let own_key = provider.variable("API_KEY");
    let is_official = model["address"].as_str().is_some_and(|address| provider.owns(address));
    Ok(json!({
        "version": 1,
        "model": id,
        "base_url": model["address"],
        "base_url_variable": provider.variable("BASE_URL"),
        "provider_key_variable": own_key,
        "key_variable": model.get("key_variable").cloned().unwrap_or(is_official.then_some(&*own_key).into()),
        "temperature": model["temperature"].as_f64().unwrap_or(0.0),
        "max_tokens": model["max_tokens"].as_u64().unwrap_or(REPLY_TOKENS.into()),
        "longest_reply": manifest.longest_reply.unwrap_or(u32::MAX),
        "thinking_marks": THINKING_MARKS,
        "extra": extra,
        "command": command,
    }))
}
