"""Shows the command's events in a terminal, a log or a notebook."""

from __future__ import annotations

import contextlib
import shutil
import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

Event = dict[str, Any]

STAGES = {"gate1": "search", "gate2": "validation"}
CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Keeps track of what is at work, and shows nothing."""

    def __init__(self) -> None:
        self._at_work: dict[str, str] = {}

    def show(self, event: Event) -> None:
        kind, subject = event["event"], event.get("subject") or event.get("candidate", "")
        stage = STAGES.get(event.get("stage", ""), event.get("stage"))
        if kind == "line":
            return self.write(event["text"])
        if kind == "stage":
            self._at_work[subject] = f"{subject}: {stage}"
        elif kind == "progress":
            self._at_work[subject] = f"{subject}: {stage} {event['done']}/{event['total']}"
        elif kind == "download":
            self._at_work[""] = f"{event['done'] / 1e6:.0f} MB downloaded"
        elif kind in ("evaluated", "outcome"):
            self._at_work.pop(subject, None)
        elif kind in ("recorded", "stopped"):
            self._at_work.clear()
        if subject:
            self._at_work.pop("", None)
        self.draw()

    @property
    def status(self) -> str:
        return "".join(filter(str.isprintable, ", ".join(self._at_work.values())))

    def write(self, line: str) -> None:
        pass

    def draw(self) -> None:
        pass

    def close(self) -> None:
        self._at_work.clear()
        self.draw()


class LogProgress(Progress):
    def write(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


class TerminalProgress(Progress):
    """Lines scroll by, above one that says what is at work."""

    def write(self, line: str) -> None:
        print(CLEAR_LINE + line, file=sys.stderr)
        self.draw()

    def draw(self) -> None:
        status = self.status[: shutil.get_terminal_size().columns - 1]
        print(CLEAR_LINE + status, end="", file=sys.stderr, flush=True)


class NotebookProgress(Progress):
    """One output, which holds every warning and the latest of the other lines."""

    LINES = 12
    # Jupyter drops a kernel's messages when they come too fast.
    SECONDS_BETWEEN_COUNTS = 0.2

    def __init__(self) -> None:
        from IPython.display import display

        super().__init__()
        self._warnings: list[str] = []
        self._lines: deque[str] = deque(maxlen=self.LINES)
        self._drawn = 0.0
        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, line: str) -> None:
        (self._warnings if line.startswith("warning:") else self._lines).append(line)
        self._update()

    def draw(self) -> None:
        if not self.status or time.monotonic() - self._drawn >= self.SECONDS_BETWEEN_COUNTS:
            self._update()

    def _update(self) -> None:
        self._drawn = time.monotonic()
        text = "\n".join([*self._warnings, *self._lines, self.status]).rstrip()
        self._output.update({"text/plain": text}, raw=True)


def is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextlib.contextmanager
def progress_display(is_wanted: bool) -> Iterator[Progress]:
    if not is_wanted:
        display = Progress()
    elif is_notebook():
        display = NotebookProgress()
    else:
        display = TerminalProgress() if sys.stderr.isatty() else LogProgress()
    with contextlib.closing(display):
        yield display
