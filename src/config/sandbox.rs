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
    pub kind: SandboxKind,
    pub image: Option<String>,
    /// Of Kubernetes.
    pub namespace: String,
    /// Run even on a cluster that does not enforce the NetworkPolicy.
    pub allow_network: bool,
    /// The services that a harness may reach through the host, each as `HOST:PORT`.
    #[schemars(with = "Vec<String>")]
    pub allow_hosts: Vec<ServiceAddress>,
    /// How many sandboxes one evaluation spreads over: by default 1, or 4 on Kubernetes or with a
    /// loopback address in `allow_hosts`.
    pub spread: Option<NonZeroUsize>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub task_timeout: Duration,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub learn_timeout: Option<Duration>,
    #[schemars(with = "String")]
    pub memory: ByteSize,
    pub cpus: f64,
    pub processes: u32,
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
    pub calls_per_task: u64,
    pub tokens_per_task: u64,
    pub dollars_per_task: Option<f64>,
    pub calls_in_learn: u64,
    pub tokens_in_learn: u64,
    /// A larger `max_tokens` is lowered to this.
    pub reply_tokens: Option<NonZeroU32>,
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
