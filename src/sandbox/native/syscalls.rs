//! Seccomp: refuses the system calls that lead around the other walls.
//!
//! This is a list of what is refused. A list of what is allowed would break
//! with each new version of Python or of the C library.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use nix::libc::{self, c_int, c_long};
use nix::unistd::getppid;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, apply_filter, sock_filter,
};

use super::plan::{ConfinementPlan, IsolationMode};
use crate::error::Result;

/// A call is refused if any of its rules holds, or if it has none.
type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

const ALWAYS: &[c_long] = &[
    // A new namespace comes with new capabilities.
    libc::SYS_unshare,
    libc::SYS_setns,
    // The user's keyring belongs to no namespace.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    // Large parts of the kernel that no harness needs.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
];

/// Memory that belongs to no process, and so escapes the supervisor's count.
const UNCOUNTED_MEMORY: &[c_long] =
    &[libc::SYS_memfd_create, libc::SYS_memfd_secret, libc::SYS_shmget, libc::SYS_msgget];

/// What an IPC namespace would have kept apart.
const HOST_IPC: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

/// Seccomp cannot see what these are asked to do. Told that they do not exist,
/// callers fall back to calls that it can.
const OPAQUE: &[c_long] = &[libc::SYS_clone3, libc::SYS_io_uring_setup];

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: u64 = 0xf;

pub fn restrict(plan: &ConfinementPlan) -> seccompiler::Result<()> {
    apply_filter(&compile(refused(plan)?, libc::EPERM)?)?;
    apply_filter(&compile(outright(OPAQUE).collect(), libc::ENOSYS)?)?;
    if cfg!(target_arch = "x86_64") {
        apply_filter(&without_x32())?;
    }
    Ok(())
}

fn refused(plan: &ConfinementPlan) -> Result<Rules, BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};

    let mut rules: Rules = outright(ALWAYS).collect();
    let new_user = MaskedEq(libc::CLONE_NEWUSER as u64);
    rules.insert(libc::SYS_clone, vec![when(0, new_user, libc::CLONE_NEWUSER)?]);
    rules.insert(libc::SYS_socket, sockets_other_than(socket_families(plan))?);
    if plan.limits.is_some() {
        rules.extend(outright(UNCOUNTED_MEMORY));
    }
    if plan.mode == IsolationMode::Landlock {
        rules.extend(outright(HOST_IPC));
        // One end of a pair of datagram sockets can send to any named socket.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW];
        let datagrams = datagrams.map(|kind| when(1, MaskedEq(SOCKET_TYPE), kind));
        rules.insert(libc::SYS_socketpair, datagrams.into_iter().collect::<Result<_, _>>()?);
        // Lowering another process's limits is as good as killing it.
        rules.insert(libc::SYS_prlimit64, vec![when(0, Ne, 0)?]);
        // Where Landlock cannot scope signals, this stops the likely accidents:
        // signalling everyone (-1), the host or the supervisor.
        let supervisor = getppid().as_raw();
        let targets = [-1, plan.host, -plan.host, supervisor, -supervisor];
        let targets = targets.map(|pid| when(0, Eq, pid));
        rules.insert(libc::SYS_kill, targets.into_iter().collect::<Result<_, _>>()?);
    }
    Ok(rules)
}

/// Named one by one, as some others (`AF_VSOCK`) ignore network namespaces.
fn socket_families(plan: &ConfinementPlan) -> &'static [c_int] {
    use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX};
    match (plan.mode, plan.network) {
        (IsolationMode::Namespaces, _) => &[AF_INET, AF_INET6, AF_NETLINK, AF_UNIX],
        // The host's Unix sockets are in sight, Docker's among them.
        (IsolationMode::Landlock, true) => &[AF_INET, AF_INET6, AF_NETLINK],
        (IsolationMode::Landlock, false) => &[],
    }
}

fn sockets_other_than(families: &[c_int]) -> Result<Vec<SeccompRule>, BackendError> {
    if families.is_empty() {
        return Ok(Vec::new());
    }
    let others = families.iter().map(|&family| condition(0, SeccompCmpOp::Ne, family));
    Ok(vec![SeccompRule::new(others.collect::<Result<_, _>>()?)?])
}

fn outright(calls: &[c_long]) -> impl Iterator<Item = (c_long, Vec<SeccompRule>)> {
    calls.iter().map(|&call| (call, Vec::new()))
}

fn when(argument: u8, test: SeccompCmpOp, value: c_int) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![condition(argument, test, value)?])
}

/// Compares only the low 32 bits, since the kernel ignores the rest of an `int`.
fn condition(
    argument: u8,
    test: SeccompCmpOp,
    value: c_int,
) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value.cast_unsigned().into())
}

fn compile(rules: Rules, errno: c_int) -> Result<BpfProgram, BackendError> {
    let refuse = SeccompAction::Errno(errno.cast_unsigned());
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, ARCH.try_into()?)?.try_into()
}

/// The x32 interface offers every call again under a higher number, and
/// `seccompiler` has no way to match a range of numbers.
fn without_x32() -> [sock_filter; 4] {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    const CALL_NUMBER_OFFSET: u32 = 0;
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    let step = |code: u32, k, skip_if_false| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    [
        step(BPF_LD | BPF_W | BPF_ABS, CALL_NUMBER_OFFSET, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, FIRST_X32_CALL, 1),
        step(BPF_RET | BPF_K, SeccompAction::Errno(libc::ENOSYS as u32).into(), 0),
        step(BPF_RET | BPF_K, SeccompAction::Allow.into(), 0),
    ]
}
