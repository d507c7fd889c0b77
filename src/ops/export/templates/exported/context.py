"""The harness's `ctx`, outside a sandbox."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .calls import Json, ModelCalls
from .chat import chat
from .models import HERE, Menu, with_files
from .proxy import forward

STARTED_IN = Path.cwd()
NOBODY = 65534


class Context(ModelCalls):
    def __init__(self, knobs: Json, base_url: str | None = None, model: str | None = None) -> None:
        self.resources = HERE / "resources"
        self._knobs = knobs
        self._menu = Menu(base_url, model)

    def exec(self, command: str, timeout: float | None = None, unprivileged: bool = False) -> Json:
        """Run bash in HARNESS_WORKDIR, with no sandbox. Only root can become `nobody`."""
        user = NOBODY if unprivileged and os.getuid() == 0 else None
        keys = [model.key for model in self._menu.models]
        with tempfile.TemporaryFile() as output:
            shell = subprocess.Popen(
                ["bash", "-c", command],
                cwd=workdir(),
                env={name: value for name, value in os.environ.items() if value not in keys},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                user=user,
            )
            try:
                status = shell.wait(timeout or 120)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                status = None
            output.seek(0)
            printed = output.read().decode(errors="replace")
        return {"output": printed, "status": status, "timed_out": status is None}

    def read(self, path: str | Path) -> str:
        return (workdir() / path).read_text(errors="replace")

    def write(self, path: str | Path, text: str) -> None:
        (workdir() / path).parent.mkdir(parents=True, exist_ok=True)
        (workdir() / path).write_text(text)

    def browse(self, *steps: Json, **named: Any) -> Json:
        raise OSError("an export has no browser; `metaharness answer --harness` has one")

    def progress(self, text: str) -> None:
        logging.getLogger("harness").info("%s", text)

    def act(self, action: str, **fields: Any) -> Json:
        result = getattr(self, action)(**fields)
        return result if isinstance(result, dict) else {"text": result}

    def log(self, value: Any) -> None:
        logging.getLogger("harness").debug("%s", value)

    def knob(self, name: str, default: Any, choices: Sequence[Any]) -> Any:
        return self._knobs.get(name, default)

    def _call(self, request: Json, role: str | None) -> Json:
        return chat(self._menu.pick(request["model"], embeds=False, is_strict=True), request)

    def _http(self, request: Json) -> Json:
        return forward(self._menu, request)

    def _file(self, url: str) -> str:
        return with_files(url)


def workdir() -> Path:
    if "HARNESS_WORKDIR" not in os.environ:
        raise OSError("this harness runs a model's commands; set HARNESS_WORKDIR to allow that")
    return STARTED_IN / os.environ["HARNESS_WORKDIR"]
