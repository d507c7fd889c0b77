//! Whatever writes a candidate.
//!
//! A [`Proposer`] is given a parent and an aim, and leaves a [`Draft`]. Each kind has a file, and
//! [`open_proposer`] picks one. Those that work in a folder may spend *tries*: runs of their draft on
//! a few tasks, before they hand it in. Their `experiments` take no task runs.

mod agent;
mod coding_cli;
mod command;
mod experiments;
mod file_rpc;
mod known_changes;
mod manual;
mod proposer;
mod rewrite;
mod tries;
mod tuner;
mod view;

use std::sync::Arc;

use self::agent::AgentProposer;
use self::coding_cli::CodingCli;
use self::command::CommandProposer;
pub use self::file_rpc::FileRpc;
use self::known_changes::KnownChanges;
pub use self::known_changes::{KnownChange, known_changes};
use self::manual::ManualProposer;
pub use self::proposer::{ProposalContext, Proposer};
pub use self::rewrite::RewriteProposer;
pub use self::tries::TryRequest;
pub use self::tuner::TunerProposer;
use crate::config::Settings;
use crate::domain::Domain;
use crate::error::Result;
use crate::model::ModelConnection;
use crate::runtime::AppContext;
use crate::sandbox::Jail;
use crate::types::ProposerKind;

/// `model` is the proposer's, if it has one. `owner` labels the containers.
pub async fn open_proposer(
    settings: &Settings,
    domain: &Domain,
    model: Option<Arc<ModelConnection>>,
    owner: &str,
    context: &AppContext,
) -> Result<Box<dyn Proposer>> {
    let jail = async || Jail::open(&settings.sandbox, owner).await;
    let command = async |cli| CommandProposer::new(cli, jail().await, domain, settings, context);
    Ok(match settings.models.kind {
        ProposerKind::Agent => {
            Box::new(AgentProposer::new(model, jail().await, settings, &context.env)?)
        }
        ProposerKind::Rewrite => Box::new(RewriteProposer::new(model)?),
        ProposerKind::Tuner => Box::new(TunerProposer),
        ProposerKind::Command => Box::new(command(None).await?),
        ProposerKind::Claude => Box::new(command(Some(CodingCli::Claude)).await?),
        ProposerKind::Codex => Box::new(command(Some(CodingCli::Codex)).await?),
        ProposerKind::Manual => Box::new(ManualProposer),
        ProposerKind::Calibration => Box::new(KnownChanges),
    })
}
