"""GEPA and OpenEvolve on the same work: one instant call and one comparison for each task.

Their model is a function in their own process, and they have no sandbox.
"""

from __future__ import annotations

import asyncio
import importlib
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

PROGRAM = "def solve(text, model):\n    return model(f'0 {text}')\n"
EVALUATOR = """import runpy

def evaluate(path):
    answer = runpy.run_path(path)["solve"]("search 0", lambda prompt: "ok")
    return {"combined_score": float(answer == "ok")}
"""


def gepa(tasks: int) -> None:
    module, scored = importlib.import_module("gepa.optimize_anything"), []

    def evaluate(candidate: str, example: str) -> float:
        scope: dict[str, object] = {}
        exec(candidate + "answer = solve(text, lambda prompt: 'ok')", {"text": example}, scope)
        scored.append(example)
        return float(scope["answer"] == "ok")

    engine = module.EngineConfig(max_metric_calls=tasks)
    reflection = module.ReflectionConfig(reflection_lm=lambda prompt: PROGRAM)
    config = module.GEPAConfig(engine=engine, reflection=reflection)
    dataset = [f"search {n}" for n in range(tasks)]
    module.optimize_anything(PROGRAM, evaluator=evaluate, dataset=dataset, config=config)
    assert len(scored) == tasks


def openevolve(tasks: int) -> None:
    config = importlib.import_module("openevolve.config").EvaluatorConfig(cascade_evaluation=False)

    async def evaluate(file: Path) -> None:
        evaluator = importlib.import_module("openevolve.evaluator").Evaluator(config, str(file))
        for number in range(tasks):
            assert (await evaluator.evaluate_program(PROGRAM, str(number)))["combined_score"]

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "evaluator.py").write_text(EVALUATOR)
        asyncio.run(evaluate(Path(folder, "evaluator.py")))


def measure(tasks: int) -> Iterator[tuple[str, float]]:
    """Milliseconds a task, for each that is installed."""
    for peer in (gepa, openevolve):
        if find_spec(peer.__name__):
            peer(1)
            began = time.perf_counter()
            peer(tasks)
            yield peer.__name__, (time.perf_counter() - began) / tasks * 1000
