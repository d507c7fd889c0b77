//! What the agents are told. It points into the history, and quotes only the lessons.

use std::path::PathBuf;

use serde_json::json;

use super::checks::frozen;
use super::runner::CandidateRunner;
use crate::config::{AppConfig, Settings};
use crate::domain::{Domain, app};
use crate::error::{Error, ErrorContext, Result};
use crate::types::{Candidate, ProposalSpec, Split};
use crate::{template, text};

const TASK: &str = include_str!("prompts/task.md");

pub struct AgentPrompts {
    job: String,
    /// Of `TASK.md`: ours, or the domain's own.
    template: String,
    /// What the domain adds to it.
    added: String,
}

impl AgentPrompts {
    pub fn new(domain: &Domain, settings: &Settings) -> Result<Self> {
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
                job: describe_job(domain, settings)?,
                template,
                added: read(&config.instructions, "instructions").transpose()?.unwrap_or_default(),
            }),
        }
    }

    /// What all three agents are told about the job.
    pub fn job(&self) -> &str {
        &self.job
    }

    /// The domain's `proposer.instructions`.
    pub fn instructions(&self) -> &str {
        self.added.trim()
    }

    /// What one proposer is to do. `notes` are the operator's.
    pub fn task(
        &self,
        CandidateRunner { record, evaluator }: CandidateRunner<'_>,
        spec: &ProposalSpec,
        candidate: &Candidate,
        notes: &[String],
    ) -> Result<String> {
        let (config, history, ledger) =
            (&evaluator.domain.config, record.history(), &record.meter.ledger);
        let parent = history.get(spec.parent)?;
        let specs =
            record.run.iteration(candidate.iteration)?.into_iter().flat_map(|plan| plan.specs);
        let values = json!({
            "job": self.job,
            "slot": spec,
            "siblings": specs.filter(|other| other.candidate_id != spec.candidate_id).collect::<Vec<_>>(),
            "parent_iteration": parent.iteration,
            "iteration": candidate.iteration,
            "iterations": record.manifest.options.iterations,
            "dollars_left": ledger.left(),
            "task_runs_left": ledger.task_runs_left(),
            "max_time": record.manifest.options.max_time.map(|time| humantime::format_duration(time).to_string()),
            "search_tasks": record.manifest.size(Split::Search),
            "has_examples": record.manifest.size(Split::Train) > 1,
            "has_environments": evaluator.domain.has_environments(),
            "is_agent": config.coding_agent().is_some(),
            "sight": record.manifest.options.history,
            "has_tools": record.manifest.agents.kind.properties().is_our_agent,
            "editable": config.app.as_ref().map(AppConfig::editable_names),
            "frozen": config.frozen,
            "marked": frozen::marked(&record.run.code(parent)?).collect::<Vec<_>>(),
            "size": config.limits.harness_size.display().si().to_string(),
            "instructions": self.instructions(),
            "lessons": record.lessons_for(candidate),
            "screen": record.race_plan(candidate)?.map(|plan| plan.screen.len()),
            "notes": notes,
        });
        template::render(&self.template, &values)
    }
}

fn describe_job(domain: &Domain, settings: &Settings) -> Result<String> {
    let mut values = json!({
        "brief": domain.brief.trim(),
        "app": domain.config.app.as_ref().map(app::launch),
        "hosts": domain.config.sandbox.allow_hosts,
        "goal": settings.options.goal,
        "scoring": domain.scorer.describe(),
        "objectives": domain.config.objectives,
        "constraints": domain.config.constraints,
        "model": settings.models.fixed.as_ref().map(|spec| &spec.name),
        "menu": Vec::from_iter(settings.models.menu.iter().map(|(key, spec)| {
            json!({"key": key, "name": spec.name, "id": spec.id, "price": spec.price, "embeds": spec.embeds(), "calls": spec.calls_per_task})
        })),
        "price": settings.models.fixed.as_ref().and_then(|spec| spec.price.as_ref()),
        "has_files": !domain.tasks.file_columns.fields().is_empty(),
        "has_tasks": domain.config.tasks.is_some(),
        "has_environments": domain.has_environments(),
        "examples": domain.tasks.of(Split::Train).len(),
        "calls": domain.config.limits.calls_per_task,
        "tokens": domain.config.limits.tokens_per_task,
        "reply_tokens": domain.config.limits.reply_tokens,
        "learn_timeout": humantime::format_duration(domain.config.sandbox.learn_timeout()).to_string(),
        "timeout": humantime::format_duration(domain.config.sandbox.task_timeout).to_string(),
    });
    let harness = match domain.config.app {
        Some(_) if domain.has_environments() => include_str!("prompts/coding-agent.md"),
        Some(_) => include_str!("prompts/app.md"),
        None => include_str!("prompts/harness.md"),
    };
    values["harness"] = template::render(harness, &values)?.into();
    template::render(include_str!("prompts/job.md"), &values)
}
