//! `try`: an outside proposer runs its draft, through the search that waits for it.

use crate::error::Result;
use crate::runtime::Project;
use crate::search::{FileRpc, TryRequest};

/// The project's root is the proposer's folder. The result is in words, for a model to read.
pub async fn try_draft(project: &Project, request: &TryRequest) -> Result<String> {
    FileRpc::open(&project.path("."))?.ask(request).await
}
