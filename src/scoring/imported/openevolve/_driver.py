"""Run an OpenEvolve evaluator on a program, and give its grade.

The score is one metric, never a mean of several: some may count errors or seconds. Where
OpenEvolve would give an error or a timeout some score, the task fails instead.
"""

from __future__ import annotations

import importlib.util
import math
import numbers
import re
import sys
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from types import ModuleType
from typing import Any

from openevolve.evaluation_result import EvaluationResult

# One artifact may be a whole log, which would bury the others.
LONGEST_NOTE = 2000
SCORE_NAMES = ["combined_score", "overall_score", "score", "fitness"]
# A lone metric is the score, unless its name says that less is better.
COST = r"(?i)(time|seconds|latency|error|loss|cost|memory|mse|mae|count)s?$|_ms$"


class Driver:
    def __init__(self, metric: str | None) -> None:
        self.config = Config(Path.cwd())
        self.evaluator = load_evaluator()
        self.metric = metric
        self.is_cut_short = False

    def grade(self, program: Path) -> dict[str, Any]:
        result = self.evaluate(str(program))
        feedback = describe(result)
        metrics = {
            str(k): float(v) for k, v in result.metrics.items() if isinstance(v, numbers.Real)
        }
        name = self.score_name(result.metrics, metrics)
        if reports_failure(result.metrics, metrics[name] if name else 0.0):
            return {"failure": f"the evaluator reported a failure\n{feedback}"}
        if name is None and self.is_cut_short:
            return {
                "failure": f"it did not pass the evaluator's first stages: {metrics}\n{feedback}"
            }
        if name is None:
            wanted = self.metric or SCORE_NAMES[0]
            return {"lacks": wanted, "has": list(metrics)}
        if not math.isfinite(metrics[name]):
            return {"failure": f"the evaluator's score is {metrics[name]}\n{feedback}"}
        finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
        return {"score": metrics[name], "metrics": finite, "feedback": feedback}

    def score_name(self, given: dict[str, Any], metrics: dict[str, float]) -> str | None:
        names = [self.metric] if self.metric else SCORE_NAMES
        rest = [
            n
            for n in metrics
            if n not in self.config.features and not isinstance(given.get(n), bool)
        ]
        if len(rest) == 1 and not (self.metric or self.is_cut_short or re.search(COST, rest[0])):
            names = names + rest
        return next((name for name in names if name in metrics), None)

    def evaluate(self, program: str) -> EvaluationResult:
        if not (self.config.cascade and hasattr(self.evaluator, "evaluate_stage1")):
            return self.call("evaluate", program)
        result = self.call("evaluate_stage1", program)
        for stage, threshold in zip(["evaluate_stage2", "evaluate_stage3"], self.config.thresholds):
            if not hasattr(self.evaluator, stage):
                break
            if not passes(result.metrics, threshold):
                self.is_cut_short = True
                break
            result = merge(result, self.call(stage, program))
        return result

    def call(self, name: str, program: str) -> EvaluationResult:
        """Call one stage, in a thread: a signal's exception could be caught by the evaluator."""
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                outcome.set_result(getattr(self.evaluator, name)(program))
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


def load_evaluator() -> ModuleType:
    spec = importlib.util.spec_from_file_location("evaluator", Path("evaluator.py").resolve())
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def stage_numbers(metrics: dict[str, Any]) -> dict[str, float]:
    """The metrics that a cascade sees. A flag counts as 0 or 1."""
    return {k: float(v) for k, v in metrics.items() if k != "error" and isinstance(v, (int, float))}


def passes(metrics: dict[str, Any], threshold: float) -> bool:
    values = stage_numbers(metrics)
    if not values:
        return False
    return values.get("combined_score", sum(values.values()) / len(values)) >= threshold


def merge(earlier: EvaluationResult, later: EvaluationResult) -> EvaluationResult:
    metrics: dict[str, Any] = {**stage_numbers(earlier.metrics), **stage_numbers(later.metrics)}
    # OpenEvolve drops notes here. They move no score, and they say why a stage went wrong.
    notes = {**notes_in(earlier.metrics), **notes_in(later.metrics)}
    return EvaluationResult({**notes, **metrics}, {**earlier.artifacts, **later.artifacts})


def notes_in(metrics: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in metrics.items() if v is not None and not isinstance(v, numbers.Real)}


def reports_failure(metrics: dict[str, Any], score: float) -> bool:
    """A numeric `error` may be a measurement, and a message may come with partial credit."""
    error = metrics.get("error")
    complains = isinstance(error, str) and error != ""
    return score <= 0 and (complains or bool(metrics.get("timeout")) or [*metrics] == ["error"])


def describe(result: EvaluationResult) -> str:
    return "\n".join(lines_of({**notes_in(result.metrics), **result.artifacts}))


def lines_of(notes: dict[str, Any], within: str = "") -> list[str]:
    lines = []
    for name, value in notes.items():
        if isinstance(value, dict):
            lines += lines_of(value, f"{within}{name}.")
            continue
        text = f"({len(value)} bytes)" if isinstance(value, bytes) else str(value)
        cut = " [cut]" if text[LONGEST_NOTE:] else ""
        lines.append(f"{within}{name}: {text[:LONGEST_NOTE]}{cut}")
    return lines
