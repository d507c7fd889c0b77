"""Run a ShinkaEvolve evaluator on a program, and give its grade.

The score is `combined_score` in the evaluator's `metrics.json`. A program that its `correct.json`
does not call correct fails the task, whatever its score.
"""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# One metric or log may run to pages, which would bury the rest.
LONGEST_NOTE = 2000


class Driver:
    def __init__(self, metric: str | None) -> None:
        self.metric = metric or "combined_score"

    def grade(self, program: Path) -> dict[str, Any]:
        verdict, report = evaluate(program)
        # ShinkaEvolve keeps the `private` metrics from its agents, so they are left out here too.
        public = report.get("public") or {}
        feedback = describe(report.get("text_feedback"), public)
        if not verdict.get("correct"):
            reason = verdict.get("error") or "the evaluator gave no reason"
            return {"failure": f"the program is not correct: {reason}\n{feedback}"}
        given = {**public, **report}
        metrics = {name: float(value) for name, value in given.items() if is_number(value)}
        if self.metric not in given:
            return {"lacks": self.metric, "has": list(metrics)}
        if self.metric not in metrics:
            return {"failure": f"the evaluator's score is {given[self.metric]!r}\n{feedback}"}
        return {"score": metrics[self.metric], "metrics": metrics, "feedback": feedback}


def evaluate(stand_in: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Run `evaluate.py` as ShinkaEvolve does. Return its `correct.json` and `metrics.json`."""
    generation = Path(tempfile.mkdtemp())
    program = os.path.join(generation, "main.py")
    os.link(stand_in, program)
    results = generation / "results"
    results.mkdir()
    process = subprocess.run(
        [sys.executable, "evaluate.py", "--program_path", program, "--results_dir", results],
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


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and math.isfinite(value)


def describe(advice: object, public: dict[str, Any]) -> str:
    notes = [str(note) for note in (advice if isinstance(advice, list) else [advice]) if note]
    notes += [f"{name}: {value}" for name, value in public.items() if not is_number(value)]
    return "\n".join(n[:LONGEST_NOTE] + (" [cut]" if n[LONGEST_NOTE:] else "") for n in notes)
