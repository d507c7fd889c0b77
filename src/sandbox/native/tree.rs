//! Measures and kills this process's descendants, as `/proc` shows them.
//!
//! Any of them may exit at any moment, so a file that cannot be read stands
//! for a process that has gone.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, Uid, getpid};

use crate::error::{ErrorContext, Result};

/// Lets the killed die before the tree is walked again.
const KILL_PAUSE: Duration = Duration::from_millis(1);

pub struct ProcessInfo {
    pub pid: Pid,
    pub threads: u64,
    /// Bytes that no file backs, in memory or swapped out.
    pub memory: u64,
}

impl ProcessInfo {
    /// Measures again, dividing each page among those that share it. This is
    /// slow, as the kernel walks every page.
    pub fn discount_shared(&mut self) {
        let rollup = read(format!("/proc/{}/smaps_rollup", self.pid));
        let fields = ["Pss_Anon", "Pss_Shmem", "SwapPss"];
        let share = rollup.and_then(|text| bytes(&text, fields));
        // A process can hide that file, and is then charged in full.
        let whole = || Some(Self::measure(self.pid)?.memory);
        self.memory = share.or_else(whole).unwrap_or(0);
    }

    fn measure(pid: Pid) -> Option<Self> {
        // Through a thread, as a process whose first thread has exited shows
        // no memory of its own.
        let mut threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        threads.find_map(|thread| {
            let status = read(thread.path().join("status"))?;
            Some(Self {
                pid,
                threads: field(&status, "Threads")?,
                memory: bytes(&status, ["RssAnon", "RssShmem", "VmSwap"])?,
            })
        })
    }
}

/// Fails on a kernel built without `CONFIG_PROC_CHILDREN`, where every tree
/// would look empty.
pub fn check_support() -> Result<()> {
    let path = Path::new("/proc/thread-self/children");
    fs::read(path).map(drop).or_cannot("read", path)
}

pub fn members() -> Vec<ProcessInfo> {
    let mut members = Vec::new();
    walk(|pid| members.extend(ProcessInfo::measure(pid)));
    members
}

/// Kills and reaps until no child is left, as one may fork during a walk.
pub fn kill_all() {
    loop {
        walk(|pid| {
            let _ = kill(pid, Signal::SIGKILL);
        });
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Err(Errno::ECHILD) => return,
                Ok(WaitStatus::StillAlive) => break,
                _ => {}
            }
        }
        thread::sleep(KILL_PAUSE);
    }
}

/// Reaps adopted orphans, and leaves the status of `first` for its owner.
pub fn reap_all_but(first: Pid) {
    for orphan in children(getpid()).into_iter().filter(|&pid| pid != first) {
        let _ = waitpid(orphan, Some(WaitPidFlag::WNOHANG));
    }
}

/// How many threads `user` has on the whole machine.
pub fn threads_of(user: Uid) -> u64 {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.metadata().is_ok_and(|about| about.uid() == user.as_raw()))
        .filter_map(|entry| field(&read(entry.path().join("status"))?, "Threads"))
        .sum()
}

fn walk(mut visit: impl FnMut(Pid)) {
    let mut waiting = children(getpid());
    while let Some(pid) = waiting.pop() {
        waiting.extend(children(pid));
        visit(pid);
    }
}

fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| read(thread.path().join("children")));
    let all = lists.collect::<Vec<_>>().join(" ");
    let numbers = all.split_whitespace().filter_map(|number| number.parse().ok());
    numbers.map(Pid::from_raw).collect()
}

/// Lossy, or a process could go unmeasured by taking a name that is not UTF-8.
fn read(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// The sum of fields that are given in kB.
fn bytes(text: &str, names: [&str; 3]) -> Option<u64> {
    names.into_iter().map(|name| Some(field(text, name)? * 1024)).sum()
}

/// The number on a line such as `RssAnon:   112 kB`.
fn field(text: &str, name: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLLUP: &str = "Pss_Anon:   3 kB\nPss:\t9 kB\nPss_Shmem:  2 kB\nSwapPss:  0 kB\n";

    #[test]
    fn a_field_is_not_confused_with_a_longer_name() {
        assert_eq!(field(ROLLUP, "Pss"), Some(9));
    }

    #[test]
    fn a_missing_field_is_not_read_as_zero() {
        assert_eq!(bytes(ROLLUP, ["Pss_Anon", "Pss_Shmem", "SwapPss"]), Some(5 * 1024));
        assert_eq!(bytes(ROLLUP, ["Pss_Anon", "Pss_Shmem", "VmSwap"]), None);
    }
}
