//! The proposer that needs no model: it writes the knobs that `strategy/tuner.rs` chose.

use async_trait::async_trait;
use serde_json::json;

use super::proposer::{ProposalContext, Proposer};
use crate::error::Result;
use crate::search::draft::Draft;
use crate::store::FileTree;

pub struct TunerProposer;

#[async_trait(?Send)]
impl Proposer for TunerProposer {
    async fn propose(&self, context: &ProposalContext<'_>) -> Result<Draft> {
        let mut code = context.parent.clone();
        if let Some(knobs) = &context.spec.knobs {
            code.insert(FileTree::KNOBS, format!("{:#}\n", json!(knobs)));
        }
        Ok(Draft { code: Ok(code), proposal: context.spec.aim.clone(), failure: None })
    }
}
