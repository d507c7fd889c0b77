//! Gets a draft from whichever proposer the run has.

mod agent;
mod assistant;
mod command;
mod manual;
mod task;
pub mod tries;
pub mod tuner;
mod view;

use std::path::PathBuf;

use bytesize::ByteSize;

use self::command::Command;
pub use self::task::Instructions;
use super::{Cast, Host, Search, calibrate};
use crate::agent::Workspace;
use crate::domain::Domain;
use crate::error::Result;
use crate::model::Model;
use crate::runtime::redact;
use crate::sandbox::Jail;
use crate::store::{Candidate, Code, Manifest, ProposerKind, Slot};
use crate::{hash, text};

const LONGEST_PROPOSAL: usize = 8_000;

pub enum Proposer {
    Tuner,
    Agent(Jail, Model),
    Command(Jail, Command),
    Manual,
    Calibration,
}

/// What a proposer needs apart from a model, which needs the run's ledger.
pub enum Equipment {
    Nothing,
    Tools(Jail),
    Command(Jail, Command),
    Person,
    KnownChanges,
}

/// One proposer's work on one candidate.
struct Desk<'a> {
    search: &'a Search,
    workspace: Workspace,
    slot: &'a Slot,
    candidate: &'a Candidate,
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
            ProposerKind::Manual => Equipment::Person,
            ProposerKind::Calibration => Equipment::KnownChanges,
            outside => Equipment::Command(jail.await, Command::new(outside, domain)?),
        })
    }
}

impl Equipment {
    pub fn jail(&self) -> Option<&Jail> {
        match self {
            Self::Nothing | Self::Person | Self::KnownChanges => None,
            Self::Tools(jail) | Self::Command(jail, _) => Some(jail),
        }
    }

    pub fn with(self, model: Option<Model>) -> Proposer {
        match (self, model) {
            (Self::Command(jail, command), _) => Proposer::Command(jail, command),
            (Self::Tools(jail), Some(model)) => Proposer::Agent(jail, model),
            (Self::Person, _) => Proposer::Manual,
            (Self::KnownChanges, _) => Proposer::Calibration,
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
        let open = || {
            self.workspace(slot, it, parent).map(|workspace| Desk {
                search: self,
                workspace,
                slot,
                candidate: it,
            })
        };
        let (said, Desk { workspace, .. }) = match (&self.proposer, &slot.knobs) {
            (Proposer::Tuner, _) | (_, Some(_)) => return Ok(tuner::draft(slot, parent)),
            (Proposer::Calibration, _) => {
                return calibrate::draft(&self.bench.domain, slot, parent);
            }
            (Proposer::Agent(jail, model), _) => {
                let desk = open()?;
                (agent::propose(&desk, jail, model).await?, desk)
            }
            (Proposer::Command(jail, command), _) => {
                let desk = open()?;
                (command.propose(&desk, jail).await?, desk)
            }
            (Proposer::Manual, _) => {
                let desk = open()?;
                (Ok(manual::propose(&desk).await.map(|()| String::new())?), desk)
            }
        };
        let limit = self.bench.domain.config.limits.harness_size;
        let code =
            Code::read(&workspace.folder().join("candidate"), limit).map(Code::without_secrets);
        let written = read_proposal(&workspace);
        let proposal = written.or(said.clone().ok()).unwrap_or_default();
        Ok(Draft {
            code: code.map_err(|problem| format!("candidate/ cannot be taken: {problem}")),
            proposal: text::shorten(&redact::all(proposal.trim()), LONGEST_PROPOSAL).into_owned(),
            failure: said.err(),
        })
    }

    /// How often a draft may go back. The tuner would only repeat itself.
    pub(super) fn proposer_repairs(&self) -> usize {
        match self.proposer {
            Proposer::Tuner | Proposer::Calibration => 0,
            _ => self.bench.domain.config.proposer.repairs,
        }
    }

    /// The folder where `agent` works on a candidate.
    pub(super) fn desk(&self, candidate: &Candidate, agent: &str) -> PathBuf {
        self.run.work_path().join(format!("{agent}-{}", candidate.candidate_id.0))
    }

    fn workspace(&self, slot: &Slot, candidate: &Candidate, parent: &Code) -> Result<Workspace> {
        let mut contents = parent.clone().within("candidate");
        contents.insert("TASK.md", self.describe_task(slot, candidate, &[])?);
        Workspace::open(&self.desk(candidate, "proposer"), &contents, &[(&self.view()?, "history")])
    }
}

/// Only a regular file: a link could point at the answers.
fn read_proposal(workspace: &Workspace) -> Option<String> {
    let path = workspace.folder().join("proposal.md");
    path.symlink_metadata()
        .ok()
        .filter(|it| it.is_file() && it.len() <= ByteSize::mib(1).as_u64())?;
    text::read(&path).ok().filter(|text| !text.trim().is_empty())
}
