"""Runs a task's tests, on stand-ins for an answer that is in another sandbox."""

from __future__ import annotations

import builtins
import contextlib
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .channel import Channel, take_streams
from .values import pack, unpack


class Answer:
    def __init__(self, host: Channel) -> None:
        self.host = host

    def do(self, operation: str, *arguments: Any) -> Any:
        self.host.send({"do": operation, "arguments": pack(arguments, number_of)})
        reply = self.host.receive() or {}
        if "raised" not in reply:
            return unpack(reply["value"], lambda number: Remote(self, number))
        # Only ordinary errors: an answer that could raise SystemExit could end its tests early.
        for kind in (getattr(builtins, str(name), None) for name in reply["raised"]):
            if isinstance(kind, type) and issubclass(kind, Exception):
                with contextlib.suppress(TypeError):
                    error = kind(str(reply["message"]))
                    break
        else:
            error = RuntimeError(str(reply["message"]))
        raise error


class Remote:
    """An object of the answer's. It equals nothing and has no truth, whatever it may claim."""

    def __init__(self, answer: Answer, number: int) -> None:
        self._answer = answer
        self._number = number

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._answer.do("call", self, arguments, named)

    def __getattr__(self, name: str) -> Any:
        return self._answer.do("attribute", self, name)

    def __getitem__(self, key: Any) -> Any:
        return self._answer.do("item", self, key)

    def __len__(self) -> int:
        return int(self._answer.do("length", self))

    def __iter__(self) -> Iterator[Any]:
        items: list[Any] = self._answer.do("items", self)
        return iter(items)

    def __next__(self) -> Any:
        return self._answer.do("next", self)

    def __bool__(self) -> bool:
        raise TypeError("the answer gave an object where the test needs a plain value")


def number_of(value: Any) -> int:
    if not isinstance(value, Remote):
        raise TypeError(f"a test cannot pass a {type(value).__name__} to the answer")
    return value._number


def attempt(test: Callable[[], Any], source: str) -> str | None:
    """Return how the test failed, or None."""
    try:
        test()
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == "tests.py"]
        line = source.splitlines()[(frames[-1].lineno or 1) - 1].strip() if frames else ""
        return f"{line}\n{type(error).__name__}: {error}".strip()
    return None


def defined_tests(names: dict[str, Any]) -> Iterator[Callable[[], Any]]:
    for name, value in list(names.items()):
        if isinstance(value, FunctionType) and name.startswith("test"):
            yield value
        elif isinstance(value, type) and issubclass(value, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(value):
                yield value(method).debug


def run(source: str, solution: dict[str, Any]) -> list[str | None]:
    # The answer may not redefine what a test relies on, such as `abs` or `sorted`.
    names = {n: v for n, v in solution.items() if not hasattr(builtins, n) and n[:2] != "__"}
    names["__name__"] = "tests"
    failure = attempt(lambda: exec(compile(source, "tests.py", "exec"), names), source)
    if failure:
        return [failure]
    return [attempt(test, source) for test in defined_tests(names)] or [None]


def main() -> None:
    host = take_streams()
    job = host.receive() or {}
    solution: dict[str, Any] = {}
    failure = attempt(lambda: solution.update(Answer(host).do("load", job["code"])), "")
    solution = {name: value for name, value in solution.items() if isinstance(value, Remote)}
    sys.modules["solution"] = ModuleType("solution")
    vars(sys.modules["solution"]).update(solution)
    results = [failure] if failure else [r for test in job["tests"] for r in run(test, solution)]
    failures = [result for result in results if result]
    verdict = {
        "score": float(bool(results) and not failures),
        "metrics": {"tests_passed": (len(results) - len(failures)) / max(len(results), 1)},
        "feedback": "\n\n".join(failures[:5]) or None,
    }
    host.send({"verdict": verdict})
