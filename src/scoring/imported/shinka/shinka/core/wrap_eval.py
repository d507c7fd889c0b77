"""Run a program for a ShinkaEvolve evaluator. Evaluators fix these names and their order."""

from __future__ import annotations

import importlib.util
import json
import math
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Callable[[int], dict[str, Any]] | None = None,
    aggregate_metrics_fn: Callable[[list[Any]], dict[str, Any]] | None = None,
    validate_fn: Callable[[Any], tuple[bool, str | None]] | None = None,
    *_unused: object,
    run_workers: int = 1,
    **_options: object,
) -> tuple[dict[str, Any], bool, str | None]:
    """Return the metrics, whether the program is correct, and if not, why; and save all three.

    Every run is made, one after another. Options for plots and early stopping are ignored.
    """
    results, seconds, complaints = [], [], []
    try:
        program = load_program(program_path)
        for run in range(num_runs):
            # Workers would each load the program afresh, so no state may pass between their runs.
            if run_workers > 1 and run > 0:
                program = load_program(program_path)
            arguments = get_experiment_kwargs(run) if get_experiment_kwargs else {"seed": run + 1}
            began = time.perf_counter()
            results.append(getattr(program, experiment_fn_name)(**arguments))
            seconds.append(time.perf_counter() - began)
            valid, complaint = validate_fn(results[-1]) if validate_fn else (True, None)
            if not valid:
                complaints.append(complaint or f"run {run + 1} is not valid")

        metrics: dict[str, Any] = {"num_successful_runs": len(results)}
        if aggregate_metrics_fn:
            metrics = aggregate_metrics_fn(results)
        metrics.pop("extra_data", None)  # for plots, and seldom JSON
        metrics["execution_time_mean"] = statistics.fmean(seconds or [0.0])
        metrics["execution_time_std"] = statistics.pstdev(seconds or [0.0])
        if validate_fn:
            metrics["num_valid_runs"] = len(results) - len(complaints)
            metrics["num_invalid_runs"] = len(complaints)
            metrics["all_validation_errors"] = list(dict.fromkeys(complaints))
        error = complaints[0] if complaints else None
        if error is None and not math.isfinite(metrics.get("combined_score", 0.0)):
            error = f"the score is {metrics['combined_score']}"
    except Exception:
        metrics, error = {"combined_score": 0.0}, traceback.format_exc()
    save_json_results(results_dir, metrics, error is None, error)
    return metrics, error is None, error


def load_program(program_path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("program", program_path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{program_path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def save_json_results(
    results_dir: str,
    metrics: dict[str, Any],
    correct: bool,
    error: str | None = None,
    verbose: bool = True,
) -> None:
    folder = Path(results_dir)
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in [("metrics", metrics), ("correct", {"correct": correct, "error": error})]:
        (folder / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")
