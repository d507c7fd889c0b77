//! The interface of every proposer, and what a proposer is given.

use async_trait::async_trait;
use bytesize::ByteSize;
use serde_json::json;

use super::view::visible_history;
use crate::agent::Workspace;
use crate::domain::Domain;
use crate::error::Result;
use crate::runtime::redact;
use crate::search::briefing::AgentPrompts;
use crate::search::draft::Draft;
use crate::search::operator::Operator;
use crate::search::runner::CandidateRunner;
use crate::store::{FileTree, files};
use crate::types::{Candidate, HeldOutExposure, ProposalSpec};
use crate::{template, text};

#[async_trait(?Send)]
pub trait Proposer {
    /// It is called again for a draft that was sent back, and after a resume.
    async fn propose(&self, context: &ProposalContext<'_>) -> Result<Draft>;

    /// The ways in which it could reach the held-out tasks.
    fn exposures(&self, _domain: &Domain) -> Vec<HeldOutExposure> {
        Vec::new()
    }
}

/// One proposer's work on one candidate.
pub struct ProposalContext<'a> {
    pub runner: CandidateRunner<'a>,
    pub operator: &'a Operator,
    pub briefing: &'a AgentPrompts,
    pub spec: &'a ProposalSpec,
    pub candidate: &'a Candidate,
    /// The files that it starts from.
    pub parent: &'a FileTree,
}

const MAX_PROPOSAL_LEN: usize = 8_000;

impl ProposalContext<'_> {
    /// A folder that holds `candidate/`, `TASK.md` and a link to the history.
    pub(super) fn open_workspace(&self) -> Result<Workspace> {
        let mut contents = self.parent.clone().within("candidate");
        contents.insert("TASK.md", self.task(&[])?);
        let folder = self.runner.record.agent_folder(self.candidate, "proposer");
        Workspace::open(&folder, &contents, &[(&visible_history(self.runner)?, "history")])
    }

    /// What is in the workspace now. `said` is the proposer's last words, or how it broke down.
    pub(super) fn take_draft(&self, workspace: &Workspace, said: Result<String, String>) -> Draft {
        let proposal = read_proposal(workspace).or(said.clone().ok()).unwrap_or_default();
        Draft {
            code: self.read_code(workspace),
            proposal: stored_form(&proposal),
            failure: said.err(),
        }
    }

    /// The same, for a proposer that has no folder.
    pub(super) fn draft_of(
        &self,
        code: FileTree,
        proposal: &str,
        failure: Option<String>,
    ) -> Draft {
        Draft { code: self.admitted(code), proposal: stored_form(proposal), failure }
    }

    pub(super) fn read_code(&self, workspace: &Workspace) -> Result<FileTree, String> {
        let config = &self.runner.evaluator.domain.config;
        let of_app = config.app.as_ref().map_or(ByteSize(0), |_| self.parent.size());
        let folder = workspace.folder().join("candidate");
        let code = FileTree::read(&folder, config.limits.harness_size + of_app);
        self.admitted(code.map_err(|problem| format!("candidate/ cannot be taken: {problem}"))?)
    }

    /// Of an app, only the files that a candidate changes count towards its size.
    fn admitted(&self, code: FileTree) -> Result<FileTree, String> {
        let config = &self.runner.evaluator.domain.config;
        let code = if config.app.is_some() { code.with_line_ends_of(self.parent) } else { code };
        let size =
            config.app.as_ref().map_or(code.size(), |_| code.changed_from(self.parent).size());
        match config.limits.harness_size {
            limit if size > limit => Err(format!("it is larger than the limit of {limit}")),
            _ => Ok(code.without_secrets()),
        }
    }

    pub(super) fn task(&self, notes: &[String]) -> Result<String> {
        self.briefing.task(self.runner, self.spec, self.candidate, notes)
    }

    /// What the proposer is told when its draft comes back.
    pub(super) fn describe_return(&self) -> Result<Option<String>> {
        let render =
            |returned| template::render(include_str!("../prompts/returned.md"), &json!(returned));
        self.candidate.returns.last().map(render).transpose()
    }

    /// Brings `TASK.md` up to date, for a proposer that keeps no conversation with us.
    pub(super) fn restate_task(&self, workspace: &Workspace) -> Result<String> {
        let mut task = self.task(&self.operator.notes()?)?;
        task.extend(self.describe_return()?.map(|returned| format!("\n\n{returned}")));
        files::write(&workspace.folder().join("TASK.md"), &task).map(|()| task)
    }
}

fn stored_form(proposal: &str) -> String {
    text::shorten(&redact::all(proposal.trim()), MAX_PROPOSAL_LEN).into_owned()
}

/// Only a regular file: a link could point at the answers.
fn read_proposal(workspace: &Workspace) -> Option<String> {
    let path = workspace.folder().join("proposal.md");
    path.symlink_metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= ByteSize::mib(1).as_u64())?;
    text::read(&path).ok().filter(|text| !text.trim().is_empty())
}
