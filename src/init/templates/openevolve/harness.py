"""Run an OpenEvolve evaluator on `initial_program.py`, and answer with the grade that it gives.

The score is OpenEvolve's: `combined_score`, or else the mean of the metrics that are not feature
dimensions. Where OpenEvolve would give an error or a timeout some score, the task fails instead.
"""

from __future__ import annotations

import importlib.util
import math
import numbers
import os
import re
import shutil
import sys
import tempfile
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from types import ModuleType
from typing import Any

from openevolve.evaluation_result import EvaluationResult

HERE = Path(__file__).resolve().parent
# One artifact may be a whole log, which would bury the others.
LONGEST_NOTE = 2000


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.config = Config(HERE)

    def solve(self, _: object) -> dict[str, Any]:
        enter_writable_copy()
        # As in OpenEvolve, the evaluator gets a copy of the program, apart from the other files.
        program = shutil.copy("initial_program.py", tempfile.mkdtemp())
        result = self.evaluate(load_evaluator(), program)
        score = fitness(result.metrics, self.config.features)
        feedback = describe(result)
        if not math.isfinite(score):
            raise RuntimeError(f"the evaluator's score is {score}\n{feedback}")
        if reports_failure(result.metrics, score):
            raise RuntimeError(f"the evaluator reported a failure\n{feedback}")
        metrics = {
            str(name): float(value)
            for name, value in result.metrics.items()
            if isinstance(value, numbers.Real) and math.isfinite(value)
        }
        return {"score": score, "metrics": metrics, "feedback": feedback}

    def evaluate(self, evaluator: ModuleType, program: str) -> EvaluationResult:
        if not (self.config.cascade and hasattr(evaluator, "evaluate_stage1")):
            return self.call(evaluator, "evaluate", program)
        result = self.call(evaluator, "evaluate_stage1", program)
        for stage, threshold in zip(["evaluate_stage2", "evaluate_stage3"], self.config.thresholds):
            if not (hasattr(evaluator, stage) and passes(result.metrics, threshold)):
                break
            result = merge(result, self.call(evaluator, stage, program))
        return result

    def call(self, evaluator: ModuleType, name: str, program: str) -> EvaluationResult:
        """Call one stage, in a thread: a signal's exception could be caught by the evaluator."""
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                outcome.set_result(getattr(evaluator, name)(program))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        if not wait([outcome], self.config.timeout).done:
            raise TimeoutError(f"{name} took longer than {self.config.timeout:g} s")
        result = outcome.result()
        if isinstance(result, dict):
            return EvaluationResult(result)
        # Not isinstance: an evaluator may fall back to a class of its own with these fields.
        if hasattr(result, "metrics") and hasattr(result, "artifacts"):
            return EvaluationResult(result.metrics, result.artifacts)
        raise TypeError(f"{name} returned {type(result).__name__}, not a dict or EvaluationResult")


class Config:
    """The settings that bear on a score, from `config.yaml` or else the first `config*.yaml`."""

    def __init__(self, folder: Path) -> None:
        files = sorted(folder.glob("config*.y*ml"), key=lambda f: (f.stem != "config", f.name))
        text = files[0].read_text(encoding="utf-8-sig") if files else ""
        [cascade] = setting(text, "evaluator", "cascade_evaluation") or ["true"]
        [timeout] = setting(text, "evaluator", "timeout") or ["300"]
        thresholds = setting(text, "evaluator", "cascade_thresholds") or ["0.5", "0.75"]
        features = setting(text, "database", "feature_dimensions")
        self.cascade = cascade.lower() in ("true", "yes", "on")
        self.timeout = None if timeout in ("null", "~") else float(timeout)
        self.thresholds = [float(threshold) for threshold in thresholds]
        self.features = ["complexity", "diversity"] if features is None else features


def setting(text: str, section: str, key: str) -> list[str] | None:
    """Read a scalar or a list under a top-level YAML key, as its items. PyYAML may be absent."""
    text = re.sub(r"(?m)(^|[ \t])#.*", "", text) + "\n"
    block = re.search(rf"(?m)^{section}:(.*\n(?:[ \t].*\n|\n)*)", text)
    if block is None:
        return None
    value = r"\s*\[[^\]]*\]|(?:\s*\n *- .*)+|[^,}\n]*"  # [a, b], or lines of "- a", or a scalar
    found = re.search(rf"(?<![\w-]){key}:({value})", block[1])
    if found is None:
        return None
    items = (item.strip(" \t\"'") for item in re.split(r"\n *- |[\[\],\n]", found[1]))
    return [item for item in items if item]


def enter_writable_copy() -> None:
    """Evaluators open files by relative paths, and some write beside their own code."""
    copy = Path(tempfile.mkdtemp())
    for file in HERE.rglob("*"):
        if file.is_file():
            target = copy / file.relative_to(HERE)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    os.chdir(copy)
    sys.path.insert(0, str(copy))
    # Many run the program in a second Python, which must find the same packages.
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)


def load_evaluator() -> ModuleType:
    spec = importlib.util.spec_from_file_location("evaluator", Path("evaluator.py").resolve())
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def stage_numbers(metrics: dict[str, Any]) -> dict[str, float]:
    """The metrics that a cascade sees. Here a flag counts as 0 or 1; in `fitness` it does not."""
    return {k: float(v) for k, v in metrics.items() if k != "error" and isinstance(v, (int, float))}


def passes(metrics: dict[str, Any], threshold: float) -> bool:
    values = stage_numbers(metrics)
    if not values:
        return False
    return values.get("combined_score", sum(values.values()) / len(values)) >= threshold


def merge(earlier: EvaluationResult, later: EvaluationResult) -> EvaluationResult:
    metrics: dict[str, Any] = {**stage_numbers(earlier.metrics), **stage_numbers(later.metrics)}
    # OpenEvolve drops text here. It moves no score, and it says why a stage went wrong.
    texts = {k: v for k, v in later.metrics.items() if isinstance(v, str) and k != "combined_score"}
    return EvaluationResult({**texts, **metrics}, {**earlier.artifacts, **later.artifacts})


def fitness(metrics: dict[str, Any], features: list[str]) -> float:
    try:
        return float(metrics["combined_score"])
    except (KeyError, TypeError, ValueError):
        pass
    usable = {
        name: float(value)
        for name, value in metrics.items()
        if isinstance(value, (int, float)) and not isinstance(value, bool) and not math.isnan(value)
    }
    values = [value for name, value in usable.items() if name not in features] or [*usable.values()]
    return sum(values) / len(values) if values else math.nan


def reports_failure(metrics: dict[str, Any], score: float) -> bool:
    """A numeric `error` may be a measurement, and a message may come with partial credit."""
    error = metrics.get("error")
    complains = isinstance(error, str) and error != ""
    return score <= 0 and (complains or bool(metrics.get("timeout")) or [*metrics] == ["error"])


def describe(result: EvaluationResult) -> str:
    texts = {name: value for name, value in result.metrics.items() if isinstance(value, str)}
    lines = []
    for name, value in {**texts, **result.artifacts}.items():
        text = f"({len(value)} bytes)" if isinstance(value, bytes) else str(value)
        lines.append(f"{name}: {text[:LONGEST_NOTE]}{' [cut]' if text[LONGEST_NOTE:] else ''}")
    return "\n".join(lines)
