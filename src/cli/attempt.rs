//! `try`: an outside proposer runs its draft, through the search that waits for it.

use std::path::Path;

use serde_json::json;

use super::Exit;
use super::output::Output;
use crate::error::Result;
use crate::search::{Mailbox, Try};

pub async fn run(asked: Try, output: Output) -> Result<Exit> {
    let said = Mailbox::open(Path::new("."))?.ask(&asked).await?;
    output.print(&json!({"result": said}), |_| said.clone())
}
