//! Gets a draft from whichever proposer the run has.

mod agent;
mod command;
pub mod tuner;

use std::path::PathBuf;

use bytesize::ByteSize;
use serde_json::json;

use self::command::Command;
use super::{Cast, Host, Search, frozen};
use crate::agent::Workspace;
use crate::domain::{Domain, ProposerKind};
use crate::error::Result;
use crate::model::Model;
use crate::sandbox::Jail;
use crate::store::{Candidate, Code, Manifest, Slot, Split};
use crate::{hash, template, text};

const LONGEST_PROPOSAL: usize = 8_000;

pub enum Proposer {
    Tuner,
    Agent(Jail, Model),
    Command(Jail, Command),
}

/// What a proposer needs apart from a model, which needs the run's ledger.
pub enum Equipment {
    Nothing,
    Tools(Jail),
    Command(Jail, Command),
}

/// What a proposer left in its folder.
pub struct Draft {
    /// The files, or why they cannot be taken.
    pub code: Result<Code, String>,
    pub proposal: String,
    /// Set if the proposer broke down, so that its files may be half written.
    pub failure: Option<String>,
}

impl Draft {
    pub fn hash(&self) -> String {
        self.code.as_ref().map_or_else(hash::of_bytes, Code::hash)
    }
}

impl Proposer {
    pub async fn equip(
        cast: &Cast,
        domain: &Domain,
        run: &Manifest,
        host: &Host,
    ) -> Result<Equipment> {
        let settings = domain.config.sandbox.settings(run.settings.no_docker, &host.env);
        let jail = Jail::open(&settings, &run.id);
        Ok(match cast.kind {
            ProposerKind::Tuner => Equipment::Nothing,
            ProposerKind::Agent => Equipment::Tools(jail.await),
            ProposerKind::Command => Equipment::Command(jail.await, Command::new(domain)?),
        })
    }
}

impl Equipment {
    pub fn jail(&self) -> Option<&Jail> {
        match self {
            Self::Nothing => None,
            Self::Tools(jail) | Self::Command(jail, _) => Some(jail),
        }
    }

    pub fn with(self, model: Option<Model>) -> Proposer {
        match (self, model) {
            (Self::Command(jail, command), _) => Proposer::Command(jail, command),
            (Self::Tools(jail), Some(model)) => Proposer::Agent(jail, model),
            _ => Proposer::Tuner,
        }
    }
}

impl Search {
    pub(super) async fn propose(
        &self,
        slot: &Slot,
        it: &Candidate,
        parent: &Code,
    ) -> Result<Draft> {
        let (workspace, said) = match (&self.proposer, &slot.knobs) {
            (Proposer::Agent(jail, model), None) => {
                let workspace = self.workspace(slot, it, parent)?;
                let said = agent::propose(self, jail, model, &workspace, slot, it).await?;
                (workspace, said)
            }
            (Proposer::Command(jail, command), None) => {
                let workspace = self.workspace(slot, it, parent)?;
                let said = command.propose(self, jail, &workspace, slot, it).await?;
                (workspace, said)
            }
            _ => return Ok(tuner::draft(slot, parent)),
        };
        let limit = self.bench.domain.config.limits.harness_size;
        let code = Code::read(&workspace.folder().join("candidate"), limit);
        let written = read_proposal(&workspace);
        let proposal = written.or(said.clone().ok()).unwrap_or_default();
        Ok(Draft {
            code: code.map_err(|problem| format!("candidate/ cannot be taken: {problem}")),
            proposal: text::shorten(proposal.trim(), LONGEST_PROPOSAL).into_owned(),
            failure: said.err(),
        })
    }

    /// How often a draft may go back. The tuner would only repeat itself.
    pub(super) fn proposer_repairs(&self) -> usize {
        match self.proposer {
            Proposer::Tuner => 0,
            _ => self.bench.domain.config.proposer.repairs,
        }
    }

    /// The folder where `agent` works on a candidate.
    pub(super) fn desk(&self, candidate: &Candidate, agent: &str) -> PathBuf {
        self.run.work_path().join(format!("{agent}-{}", candidate.candidate_id.0))
    }

    fn workspace(&self, slot: &Slot, candidate: &Candidate, parent: &Code) -> Result<Workspace> {
        let mut contents = parent.clone().within("candidate");
        contents.insert("TASK.md", self.describe_task(slot, &[])?);
        let history = self.run.history_path();
        Workspace::open(&self.desk(candidate, "proposer"), &contents, &[(&history, "history")])
    }

    /// `TASK.md`. It points into the history and quotes none of it.
    fn describe_task(&self, slot: &Slot, notes: &[String]) -> Result<String> {
        let config = &self.bench.domain.config;
        let values = json!({
            "job": self.describe_job()?,
            "slot": slot,
            "parent_iteration": self.history()?.get(slot.parent)?.iteration,
            "frozen": config.frozen,
            "marked": frozen::marked(&self.code(self.history()?.get(slot.parent)?)?).collect::<Vec<_>>(),
            "size": config.limits.harness_size.display().si().to_string(),
            "notes": notes,
        });
        template::render(include_str!("../prompts/task.md"), &values)
    }

    /// What all three agents are told about the job.
    pub(super) fn describe_job(&self) -> Result<String> {
        let domain = &self.bench.domain;
        let values = json!({
            "brief": domain.brief.trim(),
            "goal": self.manifest.settings.goal,
            "scoring": domain.evaluator.describe(),
            "objectives": self.manifest.objectives,
            "constraints": self.manifest.constraints,
            "model": self.bench.model.as_ref().map(|model| &model.spec().name),
            "has_tasks": domain.config.tasks.is_some(),
            "examples": domain.tasks.of(Split::Train).len(),
            "calls": domain.config.limits.calls_per_task,
            "tokens": domain.config.limits.tokens_per_task,
            "timeout": humantime::format_duration(domain.config.sandbox.task_timeout).to_string(),
        });
        template::render(include_str!("../prompts/job.md"), &values)
    }
}

/// What a proposer is told when its draft comes back.
fn describe_return(candidate: &Candidate) -> Result<Option<String>> {
    let render =
        |returned| template::render(include_str!("../prompts/returned.md"), &json!(returned));
    candidate.returns.last().map(render).transpose()
}

/// Only a regular file: a link could point at the answers.
fn read_proposal(workspace: &Workspace) -> Option<String> {
    let path = workspace.folder().join("proposal.md");
    path.symlink_metadata()
        .ok()
        .filter(|it| it.is_file() && it.len() <= ByteSize::mib(1).as_u64())?;
    text::read(&path).ok().filter(|text| !text.trim().is_empty())
}
