"""Runs a task's tests, on stand-ins for an answer that is in another sandbox."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import importlib
import inspect
import re
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .bridge import GUARDED, Peer, Remote, set_field
from .channel import Message, take_streams

Names = dict[str, Any]
Test = Callable[[], Any]

FILE = "tests.py"


class BrokenTests(Exception):
    """No answer could pass them, or every answer would."""


def functions_in(source: Any) -> list[str]:
    """The functions that a text defines at its top, if it is Python."""
    try:
        return [node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        return []


def attempt(test: Test, source: str) -> str | None:
    """Return how the test failed, or None."""
    try:
        test()
    except BaseException as error:
        # An error of the answer's names no module.
        if isinstance(error, ModuleNotFoundError) and error.name:
            raise BrokenTests(f"they import {error.name}, which sandbox.image lacks") from None
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == FILE]
        lines = source.splitlines()[(frames[-1].lineno or 1) - 1 :] if frames else []
        return f"{lines[0].strip() if lines else ''}\n{type(error).__name__}: {error}".strip()
    return None


def defined_tests(names: Names) -> Iterator[Test]:
    for name, value in list(names.items()):
        if isinstance(value, FunctionType) and name.startswith("test"):
            if not inspect.signature(value).parameters:
                yield value
        elif isinstance(value, type) and issubclass(value, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(value):
                yield value(method).debug
        elif isinstance(value, type) and name.startswith("Test"):
            yield from (getattr(value(), it) for it in vars(value) if it.startswith("test"))


def execute(source: str, names: Names) -> None:
    try:
        exec(compile(source, FILE, "exec", dont_inherit=True), names)
    except SystemExit as ending:
        if ending.code:
            raise


class Trial:
    def __init__(self, job: Message, answer: Peer) -> None:
        self.answer = answer
        self.tests: list[str] = job["tests"]
        self.setup: list[str] = job["setup"]
        try:
            trees = [ast.parse(source) for source in self.setup + self.tests]
        except SyntaxError as error:
            raise BrokenTests(f"they are not Python: {error}") from None
        self.mentioned = {n.id for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Name)}
        # As in HumanEval: the input begins a function, and the tests define `check(candidate)`.
        self.has_check = any("check" in functions_in(source) for source in self.tests)
        texts = job["input"].values() if isinstance(job["input"], dict) else [job["input"]]
        self.prompt: str = next((t for t in texts if self.has_check and functions_in(t)), "")
        fenced = re.search(r"(?ms)^```[^\n]*\n(.*?)(?:^```|\Z)", job["code"])
        self.code: str = fenced[1] if fenced else job["code"]
        defined = functions_in(self.prompt) or functions_in(self.code)
        self.entry_point: str = job["entry_point"] or (defined[-1] if defined else "")

    def run(self) -> list[str | None]:
        names: Names = {}
        if failure := attempt(lambda: names.update(self.load()), ""):
            return [failure]
        results = [result for test in self.tests for result in self.run_one(test, names, "tests")]
        if not any(results) and not self.answer.uses:
            results = [r for test in self.tests for r in self.run_one(test, names, "__main__")]
        if not any(results) and not self.answer.uses:
            raise BrokenTests("they never call the answer, so any code would pass")
        return results

    def load(self) -> Names:
        """What the tests may use of the answer, beside the prompt's own helpers."""
        is_whole = self.entry_point in functions_in(self.code)
        sources = [self.prompt, self.code] if is_whole else [self.prompt + self.code]
        defined, modules = self.answer.ask("load callables", sources, "solution.py")
        defined = {name: value for name, value in defined.items() if isinstance(value, Remote)}
        sys.modules["solution"] = ModuleType("solution")
        vars(sys.modules["solution"]).update({n: v for n, v in defined.items() if n[:2] != "__"})
        # It may not redefine what a test relies on, such as `abs`, unless that is the task.
        names = {n: v for n, v in defined.items() if not hasattr(builtins, n) and n[:2] != "__"}
        if not (self.has_check or self.mentioned & set(names) or self.imports_solution()):
            names = {name: value for name, value in defined.items() if name in self.mentioned}
        for module in self.mentioned.intersection(modules):
            with contextlib.suppress(ImportError):
                names[module] = importlib.import_module(module)
        helpers: Names = {}
        execute(self.prompt, helpers)
        return names | {name: value for name, value in helpers.items() if name != self.entry_point}

    def imports_solution(self) -> bool:
        return any(re.search(r"\b(from|import) solution\b", source) for source in self.tests)

    def run_one(self, source: str, given: Names, module: str) -> list[str | None]:
        names: Names = {**given, "__name__": module}
        for part in [*self.setup, source]:
            if failure := attempt(functools.partial(execute, part, names), part):
                return [failure]
        tests = list(defined_tests(names))
        if "check" in functions_in(source) and "check" not in self.mentioned:
            tests.append(lambda: names["check"](self.candidate()))
        return [attempt(test, source) for test in tests] or [None]

    def candidate(self) -> Any:
        return getattr(sys.modules["solution"], self.entry_point)


def main() -> None:
    host = take_streams()
    answer = Peer(lambda: host, {**GUARDED, "set": set_field})
    try:
        results = Trial(host.receive() or {}, answer).run()
    except BrokenTests as problem:
        return host.send({"verdict": {"broken": str(problem)}})
    failures = [result for result in results if result]
    verdict = {
        "score": float(not failures),
        "metrics": {"tests_passed": 1 - len(failures) / len(results)},
        "feedback": "\n\n".join(failures[:5]) or None,
    }
    host.send({"verdict": verdict})
