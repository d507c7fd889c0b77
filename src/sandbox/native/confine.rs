//! Gives up everything that the command must not have, then becomes it.
//!
//! The order matters: each step needs a right that a later one takes away.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::{PermissionsExt, chown, fchown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{self, Gid, Uid, geteuid};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::plan::{ConfinementPlan, IsolationMode};
use super::{access, loopback, root, syscalls, tree};
use crate::error::{ErrorContext, Result};
use crate::sandbox::process::ExitCause;
use crate::sandbox::workload::empty_command;

const NOBODY: u32 = 65534;

/// A shell's status for a command that it cannot run.
const CANNOT_RUN: i32 = 127;

/// With no user namespace, all of a user's sandboxes share one count of
/// processes. The kernel's limit leaves room for this many, so that one does
/// not starve the rest, and the supervisor holds each to its own share.
const SANDBOXES_AT_ONCE: u64 = 4;

/// Returns only if the command could not be started.
pub fn run(plan: &ConfinementPlan, command: &[OsString]) -> Result<ExitCause> {
    let (program, arguments) = command.split_first().ok_or_else(empty_command)?;
    // Out of the supervisor's group, and away from the user's terminal.
    unistd::setsid().or_fault("cannot leave the terminal")?;
    SigSet::empty().thread_set_mask().or_fault("cannot unblock signals")?;
    close_inherited_files().or_fault("cannot close inherited files")?;

    match plan.mode {
        IsolationMode::Namespaces => {
            let mut spaces = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC;
            spaces.set(CloneFlags::CLONE_NEWNET, !plan.network);
            unshare(spaces).or_fault("cannot make namespaces")?;
            if !plan.network {
                loopback::bring_up().or_fault("cannot bring up the loopback")?;
            }
            root::enter(plan)?;
        }
        IsolationMode::Landlock => fs::create_dir(&plan.temp).or_cannot("create", &plan.temp)?,
    }
    // A job keeps its user, so that the files it writes stay the user's.
    if plan.is_harness() && geteuid().is_root() {
        become_nobody(plan).or_fault("cannot become the user nobody")?;
    }
    let folder = plan.folder.as_ref().unwrap_or(&plan.temp);
    unistd::chdir(folder).or_cannot("enter", folder)?;

    limit_resources(plan).or_fault("cannot set resource limits")?;
    drop_capabilities().or_fault("cannot drop capabilities")?;
    access::restrict(plan)?;
    syscalls::restrict(plan).or_fault("cannot apply seccomp")?;
    // Last, because a change of user clears it.
    prctl::set_pdeathsig(Signal::SIGKILL).or_fault("cannot follow the supervisor")?;

    let error = Command::new(program).args(arguments).env_clear().envs(&plan.env).exec();
    let _ = writeln!(io::stderr(), "cannot run {}: {error}", program.display());
    Ok(ExitCause::Status(CANNOT_RUN))
}

/// Our own files close on `exec`, but not those that the user's shell left open.
fn close_inherited_files() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fdinfo")?.collect::<io::Result<Vec<_>>>()? {
        let number = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if let Some(descriptor @ 3..) = number
            && let Ok(about) = fs::read_to_string(entry.path())
            && survives_exec(&about)
        {
            // Nothing in this process owns it: Rust opens no file this way.
            unistd::close::<RawFd>(descriptor)?;
        }
    }
    Ok(())
}

fn survives_exec(fdinfo: &str) -> bool {
    let flags = fdinfo.lines().find_map(|line| line.strip_prefix("flags:"));
    let flags = flags.and_then(|octal| i32::from_str_radix(octal.trim(), 8).ok());
    flags.is_some_and(|flags| flags & nix::libc::O_CLOEXEC == 0)
}

/// Root owns the system's files, and is exempt from the limit on processes.
fn become_nobody(plan: &ConfinementPlan) -> io::Result<()> {
    // Without this, `/dev/stderr` and the like could not be opened.
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        fchown(stream, Some(NOBODY), Some(NOBODY))?;
    }
    if plan.mode == IsolationMode::Landlock {
        fs::set_permissions(&plan.scratch, Permissions::from_mode(0o711))?;
        fs::set_permissions(&plan.temp, Permissions::from_mode(0o700))?;
        chown(&plan.temp, Some(NOBODY), Some(NOBODY))?;
    }
    unistd::setgroups(&[])?;
    unistd::setgid(Gid::from_raw(NOBODY))?;
    unistd::setuid(Uid::from_raw(NOBODY))?;
    if plan.mode == IsolationMode::Namespaces {
        // Processes are counted for each user namespace, so this keeps our
        // count apart from that of every other nobody.
        unshare(CloneFlags::CLONE_NEWUSER)?;
    }
    Ok(())
}

fn limit_resources(plan: &ConfinementPlan) -> nix::Result<()> {
    let lower = |resource, wanted: u64| {
        let limit = wanted.min(getrlimit(resource)?.1);
        setrlimit(resource, limit, limit)
    };
    lower(Resource::RLIMIT_CORE, 0)?;
    let Some(limits) = &plan.limits else {
        return Ok(());
    };
    // Not the address space, of which runtimes reserve far more than they use.
    lower(Resource::RLIMIT_DATA, limits.memory)?;
    let processes = u64::from(limits.processes);
    match plan.mode {
        IsolationMode::Namespaces => lower(Resource::RLIMIT_NPROC, processes),
        IsolationMode::Landlock => {
            lower(Resource::RLIMIT_FSIZE, limits.temp)?;
            let running = tree::threads_of(geteuid());
            lower(Resource::RLIMIT_NPROC, running + processes * SANDBOXES_AT_ONCE)
        }
    }
}

fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    set_capabilities(None, none)?;
    // Otherwise `exec` would give them back to root.
    Ok(prctl::set_no_new_privs()?)
}
