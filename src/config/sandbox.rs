//! `[sandbox]` and `[limits]`, key for key.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::runtime::Env;
use crate::sandbox::{SandboxLimits, SandboxSettings};
use crate::types::{SandboxKind, ServiceAddress};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    /// `auto` is Docker if a daemon answers, and else `native`.
    pub kind: SandboxKind,
    /// The container's image. By default, `METAHARNESS_IMAGE`, else `python:3.12-slim`.
    pub image: Option<String>,
    /// The Kubernetes namespace.
    pub namespace: String,
    /// Run even on a Kubernetes cluster that does not enforce the NetworkPolicy.
    pub allow_network: bool,
    /// The services that a harness may reach through the host, each as `HOST:PORT`.
    #[schemars(with = "Vec<String>")]
    pub allow_hosts: Vec<ServiceAddress>,
    /// How many sandboxes one evaluation uses. Each runs `learn`. By default, 1; 4 on Kubernetes,
    /// or with a loopback address in `allow_hosts`.
    pub spread: Option<NonZeroUsize>,
    /// The harness's own time for a task. The clock stops during model calls.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub task_timeout: Duration,
    /// The same for loading a harness and its `learn`. By default, five times `task_timeout`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub learn_timeout: Option<Duration>,
    /// The memory that a task has when it runs alone.
    #[schemars(with = "String")]
    pub memory: ByteSize,
    /// The CPUs that it has.
    pub cpus: f64,
    /// The most processes and threads.
    pub processes: u32,
    /// The size of the temporary folder, which also holds the harness, its packages and the
    /// resources.
    #[schemars(with = "String")]
    pub temp: ByteSize,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            kind: SandboxKind::Auto,
            image: None,
            namespace: "metaharness".to_owned(),
            allow_network: false,
            allow_hosts: Vec::new(),
            spread: None,
            task_timeout: Duration::from_secs(60),
            learn_timeout: None,
            memory: ByteSize::gib(1),
            cpus: 2.0,
            processes: 256,
            temp: ByteSize::mib(768),
        }
    }
}

impl SandboxConfig {
    pub fn settings(&self, no_docker: bool, env: &Env) -> SandboxSettings {
        let replaced = no_docker && self.kind != SandboxKind::None;
        SandboxSettings {
            kind: if replaced { SandboxKind::Native } else { self.kind },
            image: self.image.clone().or_else(|| env.get("METAHARNESS_IMAGE")),
            namespace: self.namespace.clone(),
            env: env.clone(),
            limits: SandboxLimits {
                memory: self.memory.as_u64(),
                cpus: self.cpus,
                processes: self.processes,
                temp: self.temp.as_u64(),
            },
        }
    }

    /// For loading a harness and its `learn`.
    pub fn learn_timeout(&self) -> Duration {
        self.learn_timeout.unwrap_or(self.task_timeout.saturating_mul(5))
    }
}

/// What stops a runaway harness.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskLimits {
    /// A task that makes more model calls fails.
    pub calls_per_task: u64,
    /// A task that needs more tokens fails. Its last reply may take it past.
    pub tokens_per_task: u64,
    /// The same in dollars.
    pub dollars_per_task: Option<f64>,
    /// The most model calls in `learn`.
    pub calls_in_learn: u64,
    /// The most tokens in `learn`.
    pub tokens_in_learn: u64,
    /// A larger `max_tokens` is lowered to this.
    pub reply_tokens: Option<NonZeroU32>,
    /// A larger candidate is invalid. Of an app, only the changed files count.
    #[schemars(with = "String")]
    pub harness_size: ByteSize,
}

impl Default for TaskLimits {
    fn default() -> Self {
        Self {
            calls_per_task: 50,
            tokens_per_task: 200_000,
            dollars_per_task: None,
            calls_in_learn: 1000,
            tokens_in_learn: 2_000_000,
            reply_tokens: None,
            harness_size: ByteSize::kb(200),
        }
    }
}

impl TaskLimits {
    /// The most tokens that a harness may ask for in one reply.
    pub fn longest_reply(&self) -> u32 {
        let per_task = u32::try_from(self.tokens_per_task).unwrap_or(u32::MAX);
        self.reply_tokens.map_or(per_task, NonZeroU32::get)
    }
}
