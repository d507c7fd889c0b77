//! Improves the code around a fixed language model, and says how sure you can
//! be of the gain.
//!
//! The command line and the files that it writes are the interface; the README
//! describes them. `docs/architecture.md` is the map of these modules.

#[cfg(not(unix))]
compile_error!("metaharness runs on Linux and macOS; on Windows, build it inside WSL 2");

// From the top layer down. No module imports one above it; `tests/it/architecture.rs` reads this list.
mod cli;

mod ops;

mod assistant;

mod report;

mod search;

mod results;

mod history;

mod evaluate;

mod domain;

mod scoring;

mod containers;

mod agent;

mod config;

mod dataset;

mod model;

mod sandbox;

mod store;

mod runtime;

mod types;

mod stats;

mod template;

mod error;
#[cfg(test)]
mod fuzz;
mod hash;
mod text;

use std::process::ExitCode;

/// Runs the command line. Call it before starting any thread: the native
/// sandbox runs this program again, and only a lone thread can enter one.
pub fn main() -> ExitCode {
    sandbox::reenter().unwrap_or_else(cli::main)
}
