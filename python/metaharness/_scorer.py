"""A Python function as a domain's evaluator.

The domain's `evaluator.command` is `_ask_scorer.py`, which passes each answer to this process over
a socket in a private folder. So the function runs where it was defined, in the caller's thread,
and no candidate comes near it.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import hashlib
import inspect
import json
import math
import os
import socket
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from . import _ask_scorer
from ._errors import InputError

ScoreFunction = Callable[..., Any]

# What a function is given, in the order that it takes them unless it names them so.
ARGUMENTS = ("answer", "expected", "input")
SCRIPT = "ask_scorer.py"


@dataclass(frozen=True)
class ScoreRequest:
    connection: socket.socket
    task: dict[str, Any]


class PythonScorer:
    def __init__(self, function: ScoreFunction) -> None:
        self._function = function
        self._positional, self._named = wanted_arguments(function)
        described = "\n".join(describe(function, set()))
        self._fingerprint = hashlib.sha256(described.encode()).hexdigest()[:16]
        self.last_error: Exception | None = None

    def settings(self) -> dict[str, Any]:
        """`[evaluator]`. Its time includes the wait for other answers, as they take turns."""
        return {"command": ["python3", "-I", "-S", SCRIPT, self._fingerprint], "timeout": "1h"}

    def files(self) -> dict[str, bytes]:
        return {SCRIPT: Path(_ask_scorer.__file__).read_bytes()}

    @contextlib.contextmanager
    def listen(self, deliver: Callable[[ScoreRequest], None]) -> Iterator[dict[str, str]]:
        """Yield the variables that lead the command here."""
        waiting: list[socket.socket] = []

        def accept() -> None:
            while not is_closing.is_set():
                connection = server.accept()[0]
                waiting[:] = [*(it for it in waiting if it.fileno() >= 0), connection]
                # One that says nothing was killed as it asked, or has come to wake this thread.
                with connection.makefile("rb") as stream, contextlib.suppress(ValueError):
                    deliver(ScoreRequest(connection, json.loads(stream.readline())))

        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
            address, is_closing = os.path.join(folder, self._fingerprint), threading.Event()
            server.bind(address)
            server.listen(socket.SOMAXCONN)
            accepting = threading.Thread(target=accept, daemon=True)
            accepting.start()
            try:
                yield {_ask_scorer.SOCKETS_VARIABLE: folder}
            finally:
                is_closing.set()
                with socket.socket(socket.AF_UNIX) as waker:
                    waker.connect(address)
                accepting.join()
                for connection in waiting:
                    connection.close()

    def answer(self, request: ScoreRequest) -> None:
        try:
            reply = json.dumps({"grade": as_grade(self._call(request.task))}, allow_nan=False)
        except Exception as error:
            self.last_error = error
            reply = json.dumps({"error": "".join(traceback.format_exception_only(error))})
        with request.connection, contextlib.suppress(BrokenPipeError):
            request.connection.sendall(reply.encode() + b"\n")

    def _call(self, task: dict[str, Any]) -> Any:
        named = {name: task[name] for name in self._named}
        result = self._function(*(task[name] for name in self._positional), **named)
        if not inspect.iscoroutine(result):
            return result
        with ThreadPoolExecutor(1) as thread:  # a notebook's own loop is running in this one
            return thread.submit(asyncio.run, result).result()


def wanted_arguments(function: ScoreFunction) -> tuple[list[str], list[str]]:
    """What to pass by position, and what by name."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions have no signature
        return list(ARGUMENTS[:2]), []
    if any(it.kind is it.VAR_POSITIONAL for it in parameters[:1]):
        return list(ARGUMENTS[:2]), []
    named = [it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    wanted = [it for it in named if it.default is it.empty or it.name in ARGUMENTS]
    unclaimed = (name for name in ARGUMENTS if all(it.name != name for it in wanted))
    positional, by_name = [], []
    for place, parameter in enumerate(wanted):
        is_in_place = parameter is named[place] and parameter.kind is not parameter.KEYWORD_ONLY
        name = parameter.name if parameter.name in ARGUMENTS else next(unclaimed, None)
        if name and is_in_place:
            positional.append(name)
        elif name == parameter.name:
            by_name.append(name)
        else:
            raise InputError(
                f"the scorer needs `{parameter.name}`, but is given only {', '.join(ARGUMENTS)}"
            )
    if "answer" not in positional + by_name:
        raise InputError("the scorer must take the answer, as in `def score(answer, expected)`")
    return positional, by_name


def as_grade(result: Any) -> dict[str, Any]:
    grade = dict(result) if isinstance(result, Mapping) else {"score": result}
    metrics = {str(name): as_number(it) for name, it in grade.get("metrics", {}).items()}
    return {**grade, "score": as_number(grade.get("score")), "metrics": metrics}


def as_number(value: Any) -> float:
    """NumPy's numbers and booleans count too."""
    if not hasattr(value, "__float__") or not math.isfinite(value):
        raise TypeError(f"the scorer returned {value!r} where a finite number is needed")
    return float(value)


def describe(value: object, seen: set[int]) -> Iterator[str]:
    """A function's code, with the functions and constants that it uses, so that a resumed run can
    tell another scorer. Lists and other objects are left out, as a scorer may fill them as it goes.
    """
    if isinstance(value, (str, bytes, int, float, type(None))):
        yield repr(value)
    elif isinstance(value, tuple):
        for item in value:
            yield from describe(item, seen)
    elif isinstance(value, frozenset):
        yield from sorted(line for item in value for line in describe(item, seen))
    elif isinstance(value, CodeType):
        yield from describe((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, functools.partial):
        yield from describe((value.func, value.args, tuple(value.keywords.items())), seen)
    elif inspect.ismethod(value):
        yield from describe(value.__func__, seen)
    elif inspect.isfunction(value) and id(value) not in seen:
        is_outermost, used = not seen, inspect.getclosurevars(value)
        seen.add(id(value))
        names = {**used.nonlocals, **(used.globals if is_outermost else {})}
        yield from describe(
            (value.__code__, value.__defaults__, tuple(sorted(names.items()))), seen
        )
    elif callable(value) and not seen:
        yield getattr(value, "__qualname__", type(value).__qualname__)
        if inspect.isfunction(call := type(value).__call__):
            yield from describe(call, seen)
