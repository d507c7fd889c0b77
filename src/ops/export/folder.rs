//! Takes a candidate out of its run, as a folder that needs only Python.

use include_dir::{Dir, include_dir};
use serde_json::{Map, Value, json};

use super::settings::settings;
use crate::domain::Domain;
use crate::error::{Error, ErrorContext, Result};
use crate::results::summarise;
use crate::sandbox::runner_source;
use crate::store::{FileTree, Run, files};
use crate::template;
use crate::types::{Attachment, Candidate, Manifest, StopReason};

/// The package that holds all that is ours, beside the harness's own files.
const PACKAGE: &str = "exported";

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/ops/export/templates/exported");

/// So that an export takes the same calls as a sandbox, and translates them in the same way.
const SHARED_WITH_THE_RUNNER: [&str; 7] = [
    "api_chat.py",
    "api_messages.py",
    "api_responses.py",
    "calls.py",
    "fields.py",
    "streams.py",
    "translate.py",
];

/// Code that reaches a model over HTTP has one of these.
const SDK_NAMES: [&str; 7] =
    ["openai", "OPENAI_", "anthropic", "ANTHROPIC_", "litellm", "dspy", "langchain"];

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
    let settings = settings(run, &manifest, command.as_deref())?;
    let mut ours = FileTree::bundled(&TEMPLATES);
    ours.insert("settings.json", format!("{settings:#}\n"));
    let uses_sdk = SDK_NAMES.iter().any(|name| files.mentions(name));
    let wanted = [
        (command.is_some(), "program.py"),
        (uses_sdk, "endpoint.py"),
        (uses_sdk, "http_handler.py"),
    ];
    let wanted = wanted.into_iter().filter_map(|(is_wanted, name)| is_wanted.then_some(name));
    for name in wanted.chain(SHARED_WITH_THE_RUNNER) {
        ours.insert(name, runner_source(name));
    }
    // The examples are the user's data: they are shipped only to code that asks for them.
    let examples =
        files::read(&run.history_path().join("train.jsonl"))?.filter(|_| files.mentions("learn"));
    let has_examples = examples.is_some();
    if let Some(examples) = examples {
        ours.extend(files_of(&examples, run, &manifest)?.within("attachments"));
        ours.insert("train.jsonl", examples);
    }
    if files.mentions("resources") {
        ours.extend(run.resources(&manifest)?.within("resources"));
    }

    let free = |usual, other| if files.get(usual).is_none() { usual } else { other };
    let (entry, readme) = (free("run.py", "run_exported.py"), free("README.md", "EXPORTED.md"));
    let summary = summarise(run, StopReason::Operator, None)?;
    let needs_server = manifest.model.as_ref().is_some_and(|model| model.address.is_none());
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
        "uses_sdk": uses_sdk,
        "embeds_here": files.mentions("embed") && settings["models"].as_array().is_some_and(|models| {
            models.iter().any(|model| model["api"] == "embeddings" && model["base_url"].is_null())
        }),
        "fixed": settings["models"].get(0).filter(|_| manifest.model.is_some()),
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

/// The images and PDFs that the train examples refer to, by their hashes.
fn files_of(examples: &[u8], run: &Run, manifest: &Manifest) -> Result<FileTree> {
    let mut files = FileTree::default();
    if manifest.file_fields.is_empty() {
        return Ok(files);
    }
    let domain = Domain::for_run(run.project(), &manifest.domain, manifest)?;
    let examples = serde_json::Deserializer::from_slice(examples).into_iter().flatten();
    for attachment in examples.flat_map(|example: Value| Attachment::all_in(&example)) {
        let path = domain.tasks.file_columns.path_of(&attachment).ok_or_else(|| {
            Error::Input("a train example's file has changed since the run; put it back".into())
        })?;
        files.insert(attachment.hash, std::fs::read(&path).or_cannot("read", &path)?);
    }
    Ok(files)
}
