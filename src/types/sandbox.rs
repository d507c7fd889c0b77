//! The kinds of sandbox, and what a run records of its own.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The value of `sandbox.kind`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SandboxKind {
    /// Docker if a daemon answers, else native.
    #[default]
    Auto,
    /// A container.
    Docker,
    /// Linux's own namespaces, Landlock and seccomp.
    Native,
    /// Pods, in a build with the `kubernetes` feature.
    Kubernetes,
    /// A plain process, which can do whatever the user can.
    None,
}

impl fmt::Display for SandboxKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Docker => "docker",
            Self::Native => "native",
            Self::Kubernetes => "kubernetes",
            Self::None => "none",
        })
    }
}

/// The sandbox that the user got, for the run's record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SandboxInfo {
    /// Never [`SandboxKind::Auto`].
    pub kind: SandboxKind,
    /// Docker's image, by name.
    pub image: Option<String>,
    /// Docker's image, by content.
    pub digest: Option<String>,
    /// The means of isolation, in a few words.
    pub isolation: String,
    /// It should have none, but the cluster does not enforce that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_network: bool,
}
