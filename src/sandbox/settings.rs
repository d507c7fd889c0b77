//! What the user asked of a sandbox.

use serde::{Deserialize, Serialize};

use crate::runtime::Env;
use crate::types::SandboxKind;

/// Hears what the user should know: a pull, a fallback, a limit not enforced.
pub type Notice<'a> = &'a (dyn Fn(String) + Send + Sync);

/// What all the processes of one sandbox may use between them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SandboxLimits {
    /// Bytes of memory.
    pub memory: u64,
    /// Processor time, in whole or part CPUs.
    pub cpus: f64,
    /// Processes and threads.
    pub processes: u32,
    /// Bytes in the temporary folder.
    pub temp: u64,
}

/// The sandbox that the user asked for.
#[derive(Debug, Clone)]
pub struct SandboxSettings {
    /// Which back end to use.
    pub kind: SandboxKind,
    /// Docker's image. `None` is the default, with a fallback to `host`.
    pub image: Option<String>,
    /// Where Pods go.
    #[cfg_attr(not(feature = "kubernetes"), expect(dead_code))]
    pub namespace: String,
    /// What each sandbox may use.
    pub limits: SandboxLimits,
    /// For `DOCKER_HOST`, `PATH` and the like.
    pub env: Env,
}
