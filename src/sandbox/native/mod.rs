//! The native back end: Linux's own means, with nothing to install.
//!
//! Confining a child between `fork` and `exec` takes `unsafe`, so we run our
//! own binary again instead, twice:
//!
//! ```text
//! host -> supervisor -> confine, which becomes the command
//! ```
//!
//! The [`supervisor`] stays outside, to watch and to kill. [`confine`] is the
//! first process of the new PID namespace, the only place from which that
//! namespace's `/proc` can be mounted.

mod access;
mod confine;
mod loopback;
mod plan;
mod root;
mod supervisor;
mod syscalls;
mod tree;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use self::plan::{ConfinementPlan, IsolationMode};
use super::local::{self, ChildRole, ScratchFolder};
use super::process::{ExitCause, SandboxProcess};
use super::settings::{Notice, SandboxLimits, SandboxSettings};
use super::status_file::StatusFile;
use super::workload::Workload;
use crate::error::{Error, ErrorContext, Result};

/// Set to 1, this acts out a system that forbids namespaces.
const NO_NAMESPACES: &str = "METAHARNESS_NO_NAMESPACES";

/// In the environment because arguments are public, and a job's may hold keys.
const PLAN: &str = "METAHARNESS_SANDBOX_PLAN";

const SUPERVISE: &str = "--sandbox-supervise";
const CONFINE: &str = "--sandbox-confine";

const TRIAL_DEADLINE: Duration = Duration::from_secs(30);

pub struct NativeBackend {
    mode: IsolationMode,
    limits: SandboxLimits,
}

impl NativeBackend {
    /// Finds the strongest mode that works by trying it, since there are too
    /// many ways to forbid namespaces to ask about each.
    pub async fn open(settings: &SandboxSettings, notice: Notice<'_>) -> Result<Self> {
        let SandboxSettings { limits, env, .. } = settings;
        let with_namespaces = if env.shell(NO_NAMESPACES).is_some_and(|value| value == "1") {
            Err(Error::Input(format!("{NO_NAMESPACES} is set")))
        } else {
            Self::try_out(IsolationMode::Namespaces, limits).await
        };
        let native = match with_namespaces {
            Ok(native) => native,
            Err(forbidden) => {
                let native =
                    Self::try_out(IsolationMode::Landlock, limits).await.map_err(|cause| {
                        Error::Input(format!(
                            "the native sandbox works neither with namespaces ({forbidden}) \
                         nor without ({cause})"
                        ))
                    })?;
                notice(format!(
                    "namespaces are not available ({forbidden}); using Landlock and seccomp, \
                     which limit the size of each temporary file but not their total"
                ));
                if !access::can_scope_signals() {
                    notice("before Linux 6.12, Landlock lets code signal your processes".into());
                }
                native
            }
        };
        notice("the native sandbox does not limit CPU use".into());
        Ok(native)
    }

    async fn try_out(mode: IsolationMode, limits: &SandboxLimits) -> Result<Self> {
        let limits = limits.clone();
        let native = Self { mode, limits };
        let process = native.start(Workload::Harness(&["true".into()]))?;
        process.succeed_within(TRIAL_DEADLINE).await?;
        Ok(native)
    }

    pub fn isolation(&self) -> &'static str {
        match self.mode {
            IsolationMode::Namespaces if access::is_available() => {
                "namespaces, Landlock and seccomp"
            }
            IsolationMode::Namespaces => "namespaces and seccomp",
            IsolationMode::Landlock => "Landlock and seccomp, without namespaces",
        }
    }

    pub fn has_own_mounts(&self) -> bool {
        self.mode == IsolationMode::Namespaces
    }

    pub fn start(&self, work: Workload<'_>) -> Result<SandboxProcess> {
        let scratch = ScratchFolder::new()?;
        let plan = ConfinementPlan::new(self.mode, &self.limits, work, scratch.path())?;
        let report = StatusFile::create(&plan.scratch)?;
        let command = stage(SUPERVISE, &plan, work.command())?;
        local::spawn(command.into(), work, scratch, ChildRole::Supervisor(report))
            .or_fault("cannot start the sandbox's supervisor")
    }
}

/// Our own binary, entered at the stage that `flag` names.
fn stage(flag: &str, plan: &ConfinementPlan, command: &[impl AsRef<OsStr>]) -> Result<Command> {
    let plan = serde_json::to_string(plan).or_fault("cannot describe the sandbox")?;
    // Unlike our path, this is still us after an upgrade replaces the file.
    let mut ourselves = Command::new("/proc/self/exe");
    ourselves.arg0("metaharness").arg(flag).args(command);
    ourselves.env_clear().env(PLAN, plan);
    Ok(ourselves)
}

pub fn reenter() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    let run = match arguments.next()?.to_str()? {
        SUPERVISE => supervisor::run,
        CONFINE => confine::run,
        _ => return None,
    };
    let plan: ConfinementPlan = serde_json::from_str(&env::var(PLAN).ok()?).ok()?;
    let command: Vec<OsString> = arguments.collect();
    let Ok(mut report) = StatusFile::open(&plan.scratch) else {
        // The host has dropped the sandbox already.
        return Some(ExitCode::FAILURE);
    };
    let outcome = run(&plan, &command).unwrap_or_else(|error| ExitCause::Lost(error.to_string()));
    report.write(&outcome);
    Some(ExitCode::SUCCESS)
}
