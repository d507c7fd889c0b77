"""One task's forked process, and the supervisor's end of it."""

from __future__ import annotations

import contextlib
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import processes
from .channel import CHUNK, Channel

# Of what a task prints, the trace keeps this much of the end.
OUTPUT_BYTES = 8_000

RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def enter_folder(folder: Path, code: Path) -> None:
    """Work in a folder of our own, where the harness's files are found by their names."""
    folder.mkdir()
    for entry in code.iterdir():
        (folder / entry.name).symlink_to(entry)
    os.chdir(folder)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(folder)


class Task:
    def __init__(self, number: int, folder: Path) -> None:
        self.number = number
        self.folder = folder
        self.output = b""
        self.unsent = bytearray()
        self.status: int | None = None

    def start(
        self, code: Path, seed: int, inherited: list[int], work: Callable[[Channel], bytes]
    ) -> None:
        """Fork, and run `work` in the child, without the descriptors in `inherited`."""
        from_task, to_supervisor = os.pipe()
        from_supervisor, to_task = os.pipe()
        self.printed, prints = os.pipe()
        self.channel = Channel(from_task, to_task)
        self.pid = os.fork()
        if self.pid == 0:
            try:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.setsid()
                processes.adopt_orphans()
                os.dup2(prints, 1)
                os.dup2(prints, 2)
                for descriptor in [*inherited, *self.descriptors(), prints]:
                    os.close(descriptor)
                enter_folder(self.folder, code)
                random.seed(seed)
                channel = Channel(from_supervisor, to_supervisor)
                line = work(channel)
                sys.stdout.flush()
                channel.write(line)
            finally:
                os._exit(1)
        for descriptor in (to_supervisor, from_supervisor, prints):
            os.close(descriptor)
        for descriptor in self.descriptors():
            os.set_blocking(descriptor, False)

    def descriptors(self) -> list[int]:
        return [self.channel.incoming, self.channel.outgoing, self.printed]

    def listen(self) -> bool:
        """Read once, without waiting, and say whether anything came."""
        heard = False
        with contextlib.suppress(BlockingIOError):
            printed = os.read(self.printed, CHUNK)
            self.output = (self.output + printed)[-OUTPUT_BYTES:]
            heard = bool(printed)
        with contextlib.suppress(BlockingIOError):
            heard = self.channel.fill() or heard
        return heard

    def flush(self) -> None:
        """Never waits: a task that does not read must not hold up the others."""
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            if self.unsent:
                del self.unsent[: os.write(self.channel.outgoing, self.unsent)]

    def has_exited(self) -> bool:
        if self.status is None:
            pid, status, self.usage = os.wait4(self.pid, os.WNOHANG)
            self.status = status if pid else None
        return self.status is not None

    def kill(self) -> int:
        processes.kill(self.pid)
        if self.status is None:
            _, self.status, self.usage = os.wait4(self.pid, 0)
        return self.status

    def load(self) -> dict[str, float]:
        """What it took of the sandbox, with the processes that it waited for."""
        inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return {
            "cpu_seconds": self.usage.ru_utime + self.usage.ru_stime,
            "bytes": max(0, self.usage.ru_maxrss - inherited) * RSS_UNIT,
        }

    def close(self) -> None:
        for descriptor in self.descriptors():
            os.close(descriptor)
        shutil.rmtree(self.folder, ignore_errors=True)
