"""Calls into a harness, and turns whatever happens into a message."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .channel import encode
from .context import Context

RUNNER = os.path.dirname(__file__)


def use_packages(folder: Path) -> None:
    """They win over the image's own copies, even those that its Python imports as it starts."""
    os.environ["PYTHONPATH"] = str(folder)
    sys.path.insert(0, str(folder))
    provided = {entry.stem for entry in folder.glob("*")}
    for name in [name for name in sys.modules if name.partition(".")[0] in provided]:
        del sys.modules[name]


def load(folder: Path, ctx: Context) -> Any:
    sys.path.insert(0, str(folder))
    module = importlib.import_module("harness")
    if not callable(getattr(getattr(module, "Harness", None), "solve", None)):
        raise TypeError("harness.py must define a class Harness with a method solve(self, input)")
    return module.Harness(ctx)


def outcome(task: int, folder: Path, work: Callable[[], Any]) -> bytes:
    """The line that ends `task`: what `work` returned, or how it failed."""
    try:
        answer = work()
    except BaseException as error:  # sys.exit() in a harness is a crash too
        return failed(task, "crash", explain(error, folder))
    try:
        return encode({"type": "answer", "task": task, "answer": answer})
    except (TypeError, ValueError, RecursionError) as error:
        return failed(task, "bad_output", f"the answer is not JSON: {error}")


def failed(task: int, kind: str, error: str) -> bytes:
    return encode({"type": "failed", "task": task, "kind": kind, "error": error})


def explain(error: BaseException, folder: Path) -> str:
    """A traceback with the harness's own file names, and without the runner's frames."""
    report = traceback.TracebackException.from_exception(error)
    ours = (RUNNER, os.path.dirname(importlib.__file__), "<frozen")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).replace(f"{folder}{os.sep}", "").strip()
