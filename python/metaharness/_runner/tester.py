"""Runs a task's tests, on stand-ins for an answer that is in another sandbox."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import importlib.util
import inspect
import re
import sys
import textwrap
import traceback
import unittest
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .bridge import GUARDED, Peer, set_field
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


def defined_tests(names: Names, mentioned: set[str]) -> Iterator[Test]:
    """A function that the tests call themselves is a helper."""
    for name, value in list(names.items()):
        if isinstance(value, FunctionType) and name.startswith("test"):
            if name not in mentioned or not needs_arguments(value):
                yield runnable(value)
        elif isinstance(value, type) and issubclass(value, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(value):
                if not getattr(getattr(value, method), "__unittest_skip__", False):
                    yield unittest.TestSuite([value(method)]).debug
        elif isinstance(value, type) and name.startswith("Test"):
            for method in (it for it in dir(value) if it.startswith("test")):
                case = value()
                yield runnable(getattr(case, method), getattr(case, "setup_method", None))


def needs_arguments(function: Callable[..., Any]) -> bool:
    return any(it.default is it.empty for it in inspect.signature(function).parameters.values())


def runnable(test: Callable[..., Any], set_up: Callable[..., Any] | None = None) -> Test:
    if needs_arguments(test):
        raise BrokenTests(f"{test.__name__} takes arguments, and there are no pytest fixtures here")

    def run() -> None:
        if set_up:
            set_up(*[test][: needs_arguments(set_up)])
        if inspect.iscoroutine(result := test()):
            importlib.import_module("asyncio").run(result)

    return run


def code_in(reply: str, wanted: set[str]) -> str:
    """Of several code blocks, the last that defines something that the tests use."""
    fenced = re.findall(r"(?ms)```(\w*)[ \t]*\n(.*?)(?:```[ \t]*$|\Z)", reply)
    if not fenced or functions_in(reply):
        return reply
    blocks: list[str] = [code for tag, code in fenced if tag.lower()[:2] in ("", "py")]
    for block in map(textwrap.dedent, reversed(blocks)):
        if wanted.intersection(re.findall(r"(?m)^(?:async def|def|class) (\w+)", block)):
            return block
    return blocks[0] if blocks else str(fenced[0][1])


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
        wanted = {*self.mentioned, job["entry_point"], *functions_in(self.prompt)[-1:]}
        self.code = code_in(job["code"], wanted)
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
        wanted = sorted(self.mentioned)
        defined, modules = self.answer.ask("load callables", sources, "solution.py", wanted)
        sys.modules["solution"] = ModuleType("solution")
        vars(sys.modules["solution"]).update({n: v for n, v in defined.items() if n[:2] != "__"})
        # It may not redefine what a test relies on, such as `abs`, unless that is the task.
        names = {n: v for n, v in defined.items() if not hasattr(builtins, n) and n[:2] != "__"}
        if not (self.has_check or self.mentioned & set(names) or self.imports_solution()):
            names = {name: value for name, value in defined.items() if name in self.mentioned}
        for alias in self.mentioned.intersection(modules):
            with contextlib.suppress(ImportError):
                is_own_name = importlib.util.find_spec(alias) is not None
                names[alias] = importlib.import_module(alias if is_own_name else modules[alias])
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
        tests = list(defined_tests(names, self.mentioned))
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
