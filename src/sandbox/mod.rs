//! Where code that a model wrote is run.
//!
//! A [`Sandbox`] runs a harness, which gets its standard streams and nothing else. A [`Jail`] runs an
//! agent's commands, which also need live folders. A [`WorkContainer`] is a task's own container. They
//! stand on *back ends*: Docker, native Linux, a plain process and, for a sandbox, Kubernetes. The
//! *runner* is our Python inside a sandbox.

mod backend;
mod capture;
mod docker;
mod harness;
mod jail;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod local;
#[cfg(target_os = "linux")]
mod native;
mod packages;
mod pair;
mod process;
mod runner;
mod settings;
#[cfg(target_os = "linux")]
mod status_file;
mod system;
mod tree;
mod workload;

use std::process::ExitCode;

pub use self::docker::{
    CommandOutput, ContainerCommand, ContainerLost, ContainerNetworks, ContainerSpec, HealthCheck,
    ImageBuild, ImageSources, NOBODY, PrivateNetwork, ProgramStarter, ServiceProcess,
    WorkContainer, WorkContainerFactory,
};
pub use self::harness::Sandbox;
pub use self::jail::{Jail, JailOutput};
pub use self::packages::{PythonPackages, Requirements, TARGET};
pub use self::pair::{PairResult, SandboxPair};
pub use self::process::{ProcessEnd, ProcessHandle, SandboxProcess};
pub use self::runner::{file_messages, python_command, runner_source};
pub use self::settings::{SandboxLimits, SandboxSettings};
pub use self::tree::ContainerFiles;
pub use self::workload::JailJob;

/// Runs the native back end's hidden command, if that is what the arguments
/// are. `main` must call this first: a process with threads cannot enter a
/// user namespace.
pub fn reenter() -> Option<ExitCode> {
    #[cfg(target_os = "linux")]
    return native::reenter();
    #[cfg(not(target_os = "linux"))]
    None
}
