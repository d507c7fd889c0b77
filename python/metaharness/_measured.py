"""What `evaluate` and `compare` return."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ._figures import Difference, Json, Scores


@dataclass(frozen=True)
class Evaluation:
    """`score`, `interval` and `scores` are None if the budget ended before the last task."""

    score: float | None
    interval: tuple[float, float] | None
    scores: Scores | None
    first_failure: str | None
    caveats: list[str]
    traces: Path
    json: Json = field(repr=False)

    @classmethod
    def read(cls, printed: Json, project: Path) -> Evaluation:
        return cls(
            score=printed.get("score"),
            interval=interval_of(printed),
            scores=Scores.read(printed),
            first_failure=printed["first_failure"],
            caveats=printed["caveats"],
            traces=project / printed["results"],
            json=printed,
        )


@dataclass(frozen=True)
class Compared:
    """One harness or model of a comparison. The first has no `against_first`."""

    name: str
    interval: tuple[float, float] | None
    scores: Scores | None
    against_first: Difference | None

    @classmethod
    def read(cls, entry: Json) -> Compared:
        differences = (entry["against_first"] or {}).get("differences", {})
        against_first = Difference.read(differences.get("score"))
        return cls(entry["harness"], interval_of(entry), Scores.read(entry), against_first)


@dataclass(frozen=True)
class Comparison:
    """If it is not `complete`, the budget ended, and only tasks that all had run are counted."""

    harnesses: list[Compared]
    complete: bool
    caveats: list[str]
    json: Json = field(repr=False)

    @classmethod
    def read(cls, printed: Json) -> Comparison:
        harnesses = [Compared.read(entry) for entry in printed["harnesses"]]
        return cls(harnesses, printed["complete"], printed["caveats"], printed)


def interval_of(printed: Json) -> tuple[float, float] | None:
    score = printed["measures"].get("score", {})
    return None if score.get("low") is None else (score["low"], score["high"])
