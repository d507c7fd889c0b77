//! `-v`, `-vv` and `RUST_LOG`: logs on stderr, within a span for each candidate, task and call.

use std::io::{self, Write};

use tracing_subscriber::EnvFilter;

use super::output::say;
use crate::runtime::{Env, redact};

pub const VARIABLE: &str = "RUST_LOG";

pub fn filter(verbose: u8) -> Option<&'static str> {
    match verbose {
        0 => None,
        1 => Some("metaharness=info"),
        _ => Some("metaharness=debug"),
    }
}

pub fn start(env: &Env) {
    if let Some(filter) = env.shell(VARIABLE) {
        let filter = EnvFilter::builder().parse_lossy(filter);
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_target(false)
            .with_writer(|| LogLine)
            .init();
    }
}

/// The subscriber writes each line whole, so no key is parted between two writes.
struct LogLine;

impl Write for LogLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        say(redact::all(String::from_utf8_lossy(bytes).trim_end()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
