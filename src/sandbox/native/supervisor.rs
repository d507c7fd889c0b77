//! The process that stands between the host and a confined command.
//!
//! It enforces the limits that the kernel has for one process but not for a
//! tree, and leaves nothing behind when the command ends, the host asks, or
//! the host dies. It polls for that death: the kernel's parent-death signal
//! would also fire when the host's spawning *thread* ended.

use std::ffi::OsString;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, getegid, geteuid, getppid};
use rustix::thread::{self as privileges, CapabilitySet};

use super::plan::{ConfinementPlan, IsolationMode};
use super::{CONFINE, stage, tree};
use crate::error::{ErrorContext, Result};
use crate::sandbox::local::ScratchFolder;
use crate::sandbox::process::ExitCause;
use crate::sandbox::settings::SandboxLimits;

/// How late an exit may be noticed.
const TICK: Duration = Duration::from_millis(10);

/// How long a tree may stay over its limits. Measuring reads all of it.
const MEASURE_EVERY: Duration = Duration::from_millis(100);

pub fn run(plan: &ConfinementPlan, command: &[OsString]) -> Result<ExitCause> {
    let stop = SigSet::from(Signal::SIGTERM);
    stop.thread_block().or_fault("cannot block signals")?;
    let stop = SignalFd::with_flags(&stop, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)
        .or_fault("cannot watch for signals")?;
    // The host removes this too, unless it has been killed.
    let _scratch = ScratchFolder::adopt(plan.scratch.clone());

    tree::check_support()?;
    // With no PID namespace, this is what keeps orphans in the tree.
    prctl::set_child_subreaper(true).or_fault("cannot adopt orphans")?;
    if plan.mode == IsolationMode::Namespaces {
        if !geteuid().is_root() {
            enter_user_namespace()?;
        }
        unshare(CloneFlags::CLONE_NEWPID).or_fault("cannot make a PID namespace")?;
    }
    let child = stage(CONFINE, plan, command)?.spawn();
    let outcome = watch(child.or_fault("cannot start the sandbox")?, plan, &stop);
    tree::kill_all();
    outcome
}

/// Becomes ourselves in a new user namespace, and passes the rights to mount and to set up a
/// network down to the next stage.
fn enter_user_namespace() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER).or_fault("cannot make a user namespace")?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
        .or_fault("cannot set up a user namespace")?;

    let failed = "cannot pass on the rights to set up the sandbox";
    let mut sets = privileges::capabilities(None).or_fault(failed)?;
    sets.inheritable = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN;
    privileges::set_capabilities(None, sets).or_fault(failed)?;
    let pass_on = |right| privileges::configure_capability_in_ambient_set(right, true);
    sets.inheritable.iter().try_for_each(pass_on).or_fault(failed)
}

fn watch(mut child: Child, plan: &ConfinementPlan, stop: &SignalFd) -> Result<ExitCause> {
    let first = Pid::from_raw(child.id().cast_signed());
    let mut measured = Instant::now();
    loop {
        if let Some(status) = child.try_wait().or_fault("cannot wait for the sandbox")? {
            return Ok(match ExitCause::from(status) {
                // Nothing in a PID namespace can kill its first process.
                ExitCause::Signal(number)
                    if number == Signal::SIGKILL as i32
                        && plan.mode == IsolationMode::Namespaces =>
                {
                    ExitCause::Lost("the sandbox was killed from outside".into())
                }
                outcome => outcome,
            });
        }
        if let Ok(Some(request)) = stop.read_signal() {
            return Ok(if request.ssi_pid.cast_signed() == plan.host {
                ExitCause::Stopped
            } else {
                ExitCause::Lost("the sandbox was stopped from outside".into())
            });
        }
        if getppid().as_raw() != plan.host {
            return Ok(ExitCause::Stopped);
        }
        if measured.elapsed() >= MEASURE_EVERY {
            tree::reap_all_but(first);
            if let Some(outcome) = plan.limits.as_ref().and_then(|limits| enforce(limits, first)) {
                return Ok(outcome);
            }
            measured = Instant::now();
        }
        thread::sleep(TICK);
    }
}

/// Brings the tree back within `limits`, or says why all of it must end.
fn enforce(limits: &SandboxLimits, first: Pid) -> Option<ExitCause> {
    let mut members = tree::members();
    let threads: u64 = members.iter().map(|member| member.threads).sum();
    if threads > limits.processes.into() {
        return Some(ExitCause::TooManyProcesses);
    }
    let total =
        |members: &[tree::ProcessInfo]| members.iter().map(|member| member.memory).sum::<u64>();
    if total(&members) <= limits.memory {
        return None;
    }
    // Forks share most of their pages, which the quick measure counts twice.
    members.iter_mut().for_each(tree::ProcessInfo::discount_shared);
    // As in a container the largest goes first, so one task fails and not all.
    members.sort_by_key(|member| member.memory);
    while total(&members) > limits.memory {
        let largest = members.pop()?.pid;
        if largest == first {
            return Some(ExitCause::OutOfMemory);
        }
        let _ = kill(largest, Signal::SIGKILL);
    }
    None
}
