//! What the agents are told. It points into the history, and quotes none of it.

use std::path::PathBuf;

use serde_json::json;

use super::{Desk, Proposer};
use crate::domain::Domain;
use crate::error::{Context, Error, Result};
use crate::search::{Search, frozen};
use crate::store::{Candidate, Slot, Split, files};
use crate::{template, text};

const TASK: &str = include_str!("../prompts/task.md");

/// The template of `TASK.md`: ours, or as the domain has extended or replaced it.
pub struct Instructions {
    template: String,
    added: String,
}

impl Instructions {
    pub fn read(domain: &Domain) -> Result<Self> {
        let read = |name: &Option<PathBuf>, key| {
            let path = domain.folder.join(name.as_ref()?);
            Some(
                text::read(&path)
                    .or_input(format_args!("cannot read {}, the proposer.{key}", path.display())),
            )
        };
        let config = &domain.config.proposer;
        let template = read(&config.template, "template").transpose()?.unwrap_or(TASK.to_owned());
        // Found now, a misspelling costs nothing.
        let known = template::variables(TASK)?;
        match template::variables(&template)?.difference(&known).next() {
            Some(name) => Err(Error::Input(format!(
                "proposer.template uses `{name}`, which is none of: {}",
                Vec::from_iter(known.iter().map(String::as_str)).join(", ")
            ))),
            None => Ok(Self {
                template,
                added: read(&config.instructions, "instructions").transpose()?.unwrap_or_default(),
            }),
        }
    }
}

impl Search {
    pub(super) fn describe_task(
        &self,
        slot: &Slot,
        it: &Candidate,
        notes: &[String],
    ) -> Result<String> {
        let (config, history, ledger) =
            (&self.bench.domain.config, self.history()?, &self.bench.meter.ledger);
        let parent = history.get(slot.parent)?;
        let slots = self.run.iteration(it.iteration)?.into_iter().flat_map(|plan| plan.slots);
        let values = json!({
            "job": self.describe_job()?,
            "slot": slot,
            "siblings": slots.filter(|other| other.candidate_id != slot.candidate_id).collect::<Vec<_>>(),
            "parent_iteration": parent.iteration,
            "iteration": it.iteration,
            "iterations": self.manifest.settings.iterations,
            "dollars_left": ledger.left(),
            "task_runs_left": ledger.task_runs_left(),
            "search_tasks": self.manifest.size(Split::Search),
            "has_examples": self.manifest.size(Split::Train) > 1,
            "sight": self.manifest.settings.history,
            "has_tools": matches!(self.proposer, Proposer::Agent(..)),
            "frozen": config.frozen,
            "marked": frozen::marked(&self.code(parent)?).collect::<Vec<_>>(),
            "size": config.limits.harness_size.display().si().to_string(),
            "instructions": self.instructions.added.trim(),
            "notes": notes,
        });
        template::render(&self.instructions.template, &values)
    }

    /// What all three agents are told about the job.
    pub(in crate::search) fn describe_job(&self) -> Result<String> {
        let domain = &self.bench.domain;
        let values = json!({
            "brief": domain.brief.trim(),
            "goal": self.manifest.settings.goal,
            "scoring": domain.evaluator.describe(),
            "objectives": self.manifest.objectives,
            "constraints": self.manifest.constraints,
            "model": self.bench.model.as_ref().map(|model| &model.spec().name),
            "has_tasks": domain.config.tasks.is_some(),
            "has_environments": domain.has_environments(),
            "examples": domain.tasks.of(Split::Train).len(),
            "calls": domain.config.limits.calls_per_task,
            "tokens": domain.config.limits.tokens_per_task,
            "reply_tokens": domain.config.limits.reply_tokens,
            "learn_timeout": humantime::format_duration(domain.config.sandbox.learn_timeout()).to_string(),
            "timeout": humantime::format_duration(domain.config.sandbox.task_timeout).to_string(),
        });
        template::render(include_str!("../prompts/job.md"), &values)
    }
}

impl Desk<'_> {
    /// What the proposer is told when its draft comes back.
    pub(super) fn describe_return(&self) -> Result<Option<String>> {
        let render =
            |returned| template::render(include_str!("../prompts/returned.md"), &json!(returned));
        self.candidate.returns.last().map(render).transpose()
    }

    /// Brings `TASK.md` up to date, for a proposer that keeps no conversation with us.
    pub(super) fn restate_task(&self) -> Result<String> {
        let mut task =
            self.search.describe_task(self.slot, self.candidate, &self.search.operator.notes()?)?;
        task.extend(self.describe_return()?.map(|returned| format!("\n\n{returned}")));
        files::write(&self.workspace.folder().join("TASK.md"), &task).map(|()| task)
    }
}
