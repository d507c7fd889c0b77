"""Run a ShinkaEvolve evaluator on `initial.py`, and answer with the grade that it gives.

The score is `combined_score` in the evaluator's `metrics.json`. A program that its `correct.json`
does not call correct fails the task, whatever its score.
"""

from __future__ import annotations

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# One metric or log may run to pages, which would bury the rest.
LONGEST_NOTE = 2000


class Harness:
    def __init__(self, ctx: Any) -> None:
        pass

    def solve(self, _: object) -> dict[str, Any]:
        verdict, report = evaluate()
        # ShinkaEvolve keeps the `private` metrics from its agents, so they are left out here too.
        public = report.get("public") or {}
        feedback = describe(report.get("text_feedback"), public)
        if not verdict.get("correct"):
            reason = verdict.get("error") or "the evaluator gave no reason"
            raise RuntimeError(f"the program is not correct: {reason}\n{feedback}")
        score = report.get("combined_score", 0.0)
        if not is_number(score):
            raise RuntimeError(f"the evaluator's score is {score!r}\n{feedback}")
        metrics = {name: float(v) for name, v in {**public, **report}.items() if is_number(v)}
        return {"score": float(score), "metrics": metrics, "feedback": feedback}


def evaluate() -> tuple[dict[str, Any], dict[str, Any]]:
    """Run `evaluate.py` as ShinkaEvolve does. Return its `correct.json` and `metrics.json`."""
    folder = writable_copy()
    generation = Path(tempfile.mkdtemp())
    program = shutil.copy(folder / "initial.py", generation / "main.py")
    results = generation / "results"
    results.mkdir()
    process = subprocess.run(
        [sys.executable, "evaluate.py", "--program_path", program, "--results_dir", results],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(folder), *sys.path])},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )

    def read(name: str) -> dict[str, Any]:
        if not (results / name).is_file():
            output = process.stdout.decode(errors="replace")[-LONGEST_NOTE:]
            status = process.returncode
            raise RuntimeError(f"evaluate.py wrote no {name} (exit status {status})\n{output}")
        return dict(json.loads((results / name).read_bytes()))

    return read("correct.json"), read("metrics.json")


def writable_copy() -> Path:
    """Evaluators open files by relative paths, and some write beside their own code."""
    copy = Path(tempfile.mkdtemp())
    for file in HERE.rglob("*"):
        if file.is_file():
            target = copy / file.relative_to(HERE)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    return copy


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and math.isfinite(value)


def describe(advice: object, public: dict[str, Any]) -> str:
    notes = [str(note) for note in (advice if isinstance(advice, list) else [advice]) if note]
    notes += [f"{name}: {value}" for name, value in public.items() if not is_number(value)]
    return "\n".join(n[:LONGEST_NOTE] + (" [cut]" if n[LONGEST_NOTE:] else "") for n in notes)
