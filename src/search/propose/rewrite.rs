//! The proposer that makes one request, with no tools: the code, the lessons and some failing traces.

use std::path::{Component, Path};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::proposer::{ProposalContext, Proposer};
use crate::agent::{Agent, Toolbox, Transcript, Workspace};
use crate::config::AppConfig;
use crate::domain::Domain;
use crate::domain::app::entry_file;
use crate::error::{Error, Result};
use crate::evaluate::trajectory;
use crate::history::misses;
use crate::model::{Model, ModelConnection};
use crate::search::checks::frozen;
use crate::search::draft::Draft;
use crate::store::FileTree;
use crate::text::{self, regex};
use crate::types::{HistoryAccess, Split, Stage};
use crate::{hash, template};

const TRACES: usize = 8;
const MAX_TRACE_LEN: usize = 3_000;
const MAX_VALUE_LEN: usize = 1_000;
const EXAMPLES: usize = 3;

/// An empty reply, or one that is cut off, is asked for again.
const MAX_TURNS: usize = 3;

pub struct RewriteProposer {
    model: Arc<ModelConnection>,
}

impl RewriteProposer {
    pub fn new(model: Option<Arc<ModelConnection>>) -> Result<Self> {
        let missing = "a rewrite needs the proposer's model; pass --model, with a proposer of kind `agent` or `rewrite`";
        Ok(Self { model: model.ok_or_else(|| Error::Input(missing.into()))? })
    }
}

#[async_trait(?Send)]
impl Proposer for RewriteProposer {
    async fn propose(&self, context: &ProposalContext<'_>) -> Result<Draft> {
        let (record, candidate) = (context.runner.record, context.candidate);
        let workspace = Workspace::open(
            &record.agent_folder(candidate, "proposer"),
            &FileTree::default(),
            &[],
        )?;
        let agent = Agent {
            model: &Model::new(Arc::clone(&self.model), &record.meter),
            stage: Stage::Propose,
            subject: candidate.candidate_id.to_string(),
            system: include_str!("../prompts/rewriter.md").to_owned(),
            toolbox: Toolbox::empty(&workspace),
            max_turns: MAX_TURNS,
            notes: &|_| Ok(None),
        };
        let prompt = context.describe_return()?.map_or_else(|| request(context), Ok)?;
        let mut transcript =
            Transcript::open(&record.run.transcript_path(candidate, "proposer.jsonl"))?;
        let (mut code, mut proposal) = (context.parent.clone(), String::new());
        // Each reply changes the draft of the one before. Earlier ones come from the transcript.
        for round in 0..=candidate.returns.len() {
            match agent.respond(&mut transcript, round, &prompt).await? {
                Ok(reply) => {
                    let (words, files) = read(&reply);
                    proposal = if proposal.is_empty() { words } else { proposal };
                    code.extend(files);
                }
                Err(gave_up) => {
                    return Ok(context.draft_of(
                        code,
                        &proposal,
                        Some(format!("the proposer {gave_up}")),
                    ));
                }
            }
        }
        Ok(context.draft_of(code, &proposal, None))
    }
}

fn request(context: &ProposalContext<'_>) -> Result<String> {
    let (record, domain) = (context.runner.record, &context.runner.evaluator.domain);
    let (parent, access) =
        (record.candidate(context.spec.parent)?, record.manifest.options.history);
    let folder = record.run.results_folder(&parent, Split::Search);
    let (results, shown) = (folder.results()?, |value: &Value| {
        text::shorten(&trajectory::without_files(value), MAX_VALUE_LEN).into_owned()
    });
    let mut missed =
        if access == HistoryAccess::Full { misses(&results, None) } else { Vec::new() };
    // Siblings get different samples.
    missed.sort_by_cached_key(|miss| {
        hash::to_number(&format!("{} {}", context.spec.candidate_id, miss.task.id))
    });
    let mut traces = Vec::new();
    for task in missed.iter().take(TRACES).map(|miss| miss.task) {
        let sections = trajectory::of_trace(&trajectory::entries(&folder.trace_path(&task.id))?);
        let steps: String =
            sections.iter().map(|step| format!("[{}]\n{}\n", step.label, step.text)).collect();
        traces.push(json!({
            "input": shown(&task.input), "answer": shown(&task.answer), "expected": shown(&task.expected),
            "score": task.score, "steps": text::shorten(&steps, MAX_TRACE_LEN),
            "feedback": task.failure.as_ref().map(ToString::to_string).or(task.feedback.clone()),
        }));
    }
    let examples =
        domain.tasks.of(Split::Train).iter().take(EXAMPLES).map(|task| shown(&task.example()));
    let opening = |bytes| text::headline(&String::from_utf8_lossy(bytes), 300);
    let resources = domain
        .resources
        .files()
        .take(20)
        .map(|(name, file)| json!({"name": name, "opening": opening(&file.bytes)}));
    let values = json!({
        "slot": context.spec,
        "job": context.briefing.job(),
        "instructions": context.briefing.instructions(),
        "lessons": record.lessons_for(context.candidate),
        "files": shown_files(context.parent, domain),
        "frozen": domain.config.frozen,
        "editable": domain.config.app.as_ref().map(AppConfig::editable_names),
        "marked": Vec::from_iter(frozen::marked(context.parent)),
        "examples": Vec::from_iter(examples),
        "resources": Vec::from_iter(resources),
        "parent": parent.search,
        "traces": traces,
        "notes": context.operator.notes()?,
    });
    template::render(include_str!("../prompts/rewrite.md"), &values)
}

/// Of an app: its entry and its editable files, as many as a candidate could change.
fn shown_files(code: &FileTree, domain: &Domain) -> Vec<Value> {
    let app = domain.config.app.as_ref();
    let entry = app.and_then(|app| entry_file(app, code));
    let editable = code.files().map(|(name, _)| name).filter(|name| {
        entry.as_deref() != Some(name) && app.is_none_or(|app| app.is_editable(name))
    });
    let mut room = domain.config.limits.harness_size.as_u64();
    let shown = |name| {
        let text = code.text(name)?;
        room = room.checked_sub(text.len() as u64)?;
        Some(json!({"name": name, "text": text}))
    };
    entry.as_deref().into_iter().chain(editable).filter_map(shown).collect()
}

/// A reply's own words, and its files: each a line `FILE: path`, then a fenced block. A block with no
/// such line is `harness.py` if it defines the class.
fn read(reply: &str) -> (String, FileTree) {
    let (mut words, mut files, mut name) = (String::new(), FileTree::default(), None);
    let mut lines = reply.lines();
    while let Some(line) = lines.next() {
        if let Some(heading) = regex!(r"^\W*FILE:[\s*`]*([^\s*`]+)").captures(line) {
            name = Some(heading[1].to_owned());
        } else if let Some(fence) = regex!(r"^`{3,}").find(line) {
            let body = lines.by_ref().take_while(|line| line.trim_end() != fence.as_str());
            let text: String = body.flat_map(|line| [line, "\n"]).collect();
            let name =
                name.take().or(text.contains("class Harness").then(|| FileTree::ENTRY.to_owned()));
            let is_inside = |name: &String| {
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
            };
            if let Some(name) = name.filter(is_inside) {
                files.insert(name.trim_start_matches("candidate/"), text);
            }
        } else {
            words.extend([line, "\n"]);
        }
    }
    (words, files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_whole_and_none_lies_outside_the_harness() {
        let reply = "Vote.\n**FILE: `a/b.md`**\n````\n```\nx\n```\n````\nFILE: ../c\n```\ny\n```\n```python\nclass Harness: ...\n```";
        let (words, files) = read(reply);
        let files = Vec::from_iter(files.files().map(|(name, file)| (name, &file.bytes[..])));
        assert_eq!(words, "Vote.\n");
        assert_eq!(
            files,
            [("a/b.md", &b"```\nx\n```\n"[..]), ("harness.py", b"class Harness: ...\n")]
        );
    }
}
