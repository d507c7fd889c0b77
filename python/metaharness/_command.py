"""Runs the `metaharness` command, shows its progress and answers its calls to a Python scorer."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import IO, Any

from ._errors import Error, InputError, Interrupted, RunError
from ._progress import Event, Progress, progress_display
from ._scorer import PythonScorer, ScoreRequest

BINARY_VARIABLE = "METAHARNESS_BINARY"
BAD_INPUT, INTERRUPTED = 2, 130


def find_binary() -> str:
    """The one that this package was installed with, unless the variable names another."""
    if named := os.environ.get(BINARY_VARIABLE):
        return named
    with contextlib.suppress(metadata.PackageNotFoundError):
        for file in metadata.files("metaharness") or []:
            if file.name == "metaharness" and os.path.isfile(file.locate()):
                return str(file.locate())
    if found := shutil.which("metaharness"):
        return found
    raise Error(f"cannot find the metaharness command; install it, or set {BINARY_VARIABLE}")


def flags(options: Mapping[str, object]) -> Iterator[str]:
    """Keyword arguments as the command's flags. `=` keeps a value from being read as a flag."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, (list, tuple)):
            yield from (f"{flag}={each}" for each in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def start(
    words: Iterable[str], folder: Path, variables: Mapping[str, str] | None = None
) -> subprocess.Popen[str]:
    """The command ends when its stdin closes, so it never outlives this process."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    return subprocess.Popen(
        [find_binary(), "--client", *words],
        cwd=folder,
        env={**os.environ, "PATH": path, **(variables or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        # Ctrl-C then reaches it once, from us.
        start_new_session=True,
    )


def read_events(stderr: IO[str] | None) -> Iterator[Event]:
    """A line that is no event is a usage error, or a crash."""
    for line in stderr or ():
        try:
            yield dict(json.loads(line))
        except (ValueError, TypeError):
            yield {"event": "error", "text": line.rstrip("\n")}


class Outcome:
    """What the events say of how a command went."""

    def __init__(self) -> None:
        self.run: str | None = None
        self.errors: list[str] = []

    def hear(self, event: Event) -> None:
        if event["event"] == "started":
            self.run = event["run"]
        elif event["event"] == "error":
            self.errors.append(event["text"])

    def error(self, status: int) -> BaseException:
        said = "\n".join(self.errors).partition("\n\nUsage:")[0].removeprefix("error: ").strip()
        message = said or f"the command ended with status {status}"
        if status == INTERRUPTED:
            return Interrupted(self.run)
        return InputError(message) if status == BAD_INPUT else RunError(message, self.run)


def run(
    words: Iterable[str],
    folder: Path,
    scorer: PythonScorer | None = None,
    progress: bool = False,
) -> tuple[str, str | None]:
    """Return what it printed, and the name of the run that it started, if any."""
    inbox: queue.SimpleQueue[Event | ScoreRequest | None] = queue.SimpleQueue()
    outcome = Outcome()
    with contextlib.ExitStack() as stack:
        display = stack.enter_context(progress_display(progress))
        variables = stack.enter_context(scorer.listen(inbox.put)) if scorer else None
        process = stack.enter_context(start(words, folder, variables))
        # Threads drain both pipes, so that a slow scorer never holds up the tasks' clocks.
        printed = stack.enter_context(ThreadPoolExecutor(1)).submit(_read_all, process.stdout)
        threading.Thread(target=_relay, args=(process.stderr, inbox), daemon=True).start()
        stack.callback(process.kill)
        try:
            _serve(inbox, outcome, display, scorer)
        except KeyboardInterrupt:
            # It finishes the calls in flight. Another Ctrl-C kills it, which loses only those.
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(KeyboardInterrupt):
                _serve(inbox, outcome, display, None)
            raise Interrupted(outcome.run) from None
        if status := process.wait():
            raise outcome.error(status) from (scorer.last_error if scorer else None)
        return printed.result(), outcome.run


def run_json(
    words: Iterable[str],
    folder: Path,
    scorer: PythonScorer | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    return dict(json.loads(run(["--json", *words], folder, scorer, progress)[0]))


def _read_all(stdout: IO[str] | None) -> str:
    return stdout.read() if stdout else ""


def _relay(stderr: IO[str] | None, inbox: queue.SimpleQueue[Event | ScoreRequest | None]) -> None:
    with contextlib.suppress(ValueError):  # the pipe is closed once the command is killed
        for event in read_events(stderr):
            inbox.put(event)
    inbox.put(None)


def _serve(
    inbox: queue.SimpleQueue[Event | ScoreRequest | None],
    outcome: Outcome,
    display: Progress,
    scorer: PythonScorer | None,
) -> None:
    """Until the command ends. With no scorer a request waits, for a refusal would be a score."""
    while (message := inbox.get()) is not None:
        if not isinstance(message, ScoreRequest):
            outcome.hear(message)
            display.show(message)
        elif scorer:
            scorer.answer(message)
