"""Logs a run to MLflow, through its client alone: the caller's active run stays as it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from mlflow import MlflowClient

from ._figures import Scores

if TYPE_CHECKING:
    from ._result import Result


def log(result: Result, experiment: str, tracking_uri: str | None) -> str:
    parameters = {name: result.json[name] for name in ("run", "winner", "baseline", "stopped")}
    diff, report, measured = result.winner.diff, result.report(), list(metrics(result))
    client = MlflowClient(tracking_uri)
    found = client.get_experiment_by_name(experiment)
    experiment_id = found.experiment_id if found else client.create_experiment(experiment)
    tags = {"mlflow.note.content": "\n\n".join([f"Gain: {result.gain}", *result.caveats])}
    run_id = str(client.create_run(experiment_id, tags=tags, run_name=result.run).info.run_id)
    status = "FAILED"
    try:
        for name, text in parameters.items():
            client.log_param(run_id, name, text)
        for name, value, step in measured:
            client.log_metric(run_id, re.sub(r"[^\w.-]", "_", name), value, step=step)
        client.log_dict(run_id, dict(result.json), "summary.json")
        client.log_text(run_id, diff, "winner.diff")
        client.log_artifact(run_id, str(report))
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
    return run_id


def metrics(result: Result) -> Iterator[tuple[str, float, int]]:
    """Each with its step, which for a candidate's is its place in the search."""
    gain = asdict(result.gain) if result.gain else {}
    totals = {
        **{f"gain.{name}": value for name, value in gain.items()},
        **figures("winner.test", result.winner.test),
        **figures("baseline.test", result.baseline.test),
        "spent.dollars": result.dollars,
        "spent.tokens": result.json["spent"]["tokens"],
    }
    yield from ((name, value, 0) for name, value in totals.items() if value is not None)
    for step, candidate in enumerate(result.candidates):
        for split, scores in ("search", candidate.search), ("validation", candidate.validation):
            if scores:
                yield f"candidates.{split}.score", scores.score, step


def figures(prefix: str, scores: Scores | None) -> dict[str, float | None]:
    named = asdict(scores) if scores else {"metrics": {}}
    named = {**named.pop("metrics"), **named}
    return {f"{prefix}.{name}": value for name, value in named.items()}
