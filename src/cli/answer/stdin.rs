//! What is piped to `answer`.

use std::io::{self, BufRead, IsTerminal, Read};
use std::time::Duration;

use bytesize::ByteSize;
use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio::task::spawn_blocking;

use crate::cli::output::say;
use crate::error::{Error, ErrorContext, Result};

/// More than any model's window takes.
const MAX_QUESTION_LEN: ByteSize = ByteSize::mb(4);

/// Many programs leave a child's stdin open, and never write to it.
const TIMEOUT: Duration = Duration::from_secs(3);

pub async fn added_to(question: Option<String>, is_awaited: bool) -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(question);
    }
    let begins = spawn_blocking(|| io::stdin().lock().fill_buf().map(drop));
    if !is_awaited && tokio::time::timeout(TIMEOUT, begins).await.is_err() {
        say("Nothing has come on stdin, so it is left out. Pass --stdin to wait for it.");
        return Ok(question);
    }
    let piped = Some(read(MAX_QUESTION_LEN).await?).filter(|piped| !piped.trim().is_empty());
    Ok(question.into_iter().chain(piped).reduce(|question, piped| format!("{question}\n\n{piped}")))
}

pub async fn read(limit: ByteSize) -> Result<String> {
    let read = move || {
        let mut bytes = Vec::new();
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(io::stdin());
        decoded.take(limit.as_u64() + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes =
        spawn_blocking(read).await.or_fault("cannot read stdin")?.or_input("cannot read stdin")?;
    if bytes.len() as u64 > limit.as_u64() {
        return Err(Error::Input(format!(
            "stdin holds more than the limit of {}; pipe less, or name a file in the workspace",
            limit.display().si()
        )));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
