//! Improves the code around a fixed language model, and says how sure you can
//! be of the gain.
//!
//! The command line and the files that it writes are the interface; the README
//! describes them. `docs/architecture.md` is the map of these modules.

#[cfg(not(unix))]
compile_error!("metaharness runs on Linux and macOS; on Windows, build it inside WSL 2");

// From the top layer down. No module imports one above it.
mod cli;

mod assistant;
mod export;
mod init;
mod report;

mod search;

mod results;

mod history;

mod agent;
mod evaluate;

mod browser;
mod domain;
mod model;
mod web;

mod dataset;
mod scoring;

mod sandbox;
mod store;

mod runtime;
mod stats;

mod brake;
mod env;
mod error;
mod hash;
#[cfg(test)]
mod mangle;
mod template;
mod text;

use std::process::ExitCode;

/// Runs the command line. Call it before starting any thread: the native
/// sandbox runs this program again, and only a lone thread can enter one.
pub fn main() -> ExitCode {
    sandbox::reenter().unwrap_or_else(cli::main)
}
