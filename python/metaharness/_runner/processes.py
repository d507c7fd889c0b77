"""Makes sure that nothing a task started outlives it."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "linux":
    import ctypes

    _libc = ctypes.CDLL(None)


def adopt_orphans() -> None:
    """Keep descendants under this process, even those that detach themselves."""
    if sys.platform == "linux":
        _libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> set[int]:
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    return {int(pid) for pid in listing.read_text().split()} if listing.exists() else set()


def kill(pid: int) -> None:
    """Kill a process, and the group that it leads."""
    for send in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            send(pid, signal.SIGKILL)


def kill_strays(spare: set[int]) -> None:
    """Each one that dies leaves its own children to this process, until none is left."""
    while strays := children() - spare:
        for pid in strays:
            kill(pid)
        for pid in strays:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def describe(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    if code == -signal.SIGKILL:
        return "the task's process was killed, most likely for using too much memory"
    if code < 0:
        return f"the task's process was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"the task's process exited with status {code} before it answered"
