//! What `init --from-git` is asked for.

use super::agent::AgentFlags;
use super::runner::TestFlags;
use crate::ops::session::EvalOptions;

pub struct GitOptions {
    /// How many tasks are wanted.
    pub tasks: usize,
    /// The most commits to try.
    pub commits: usize,
    pub plants_faults: bool,
    pub tests: TestFlags,
    pub agent: Option<AgentFlags>,
    /// The one that harnesses will call.
    pub fixed_model: Option<String>,
    /// Its fixed model, if it has one, writes the instructions.
    pub writing: EvalOptions,
}
