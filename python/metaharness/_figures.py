"""The figures that every result is made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Scores:
    """One harness on one set of tasks. All but `tasks` and `failures` are means per task."""

    score: float
    tokens: float
    dollars: float | None
    seconds: float
    tasks: int
    failures: int
    metrics: Mapping[str, float]

    @classmethod
    def read(cls, figures: Json | None) -> Scores | None:
        if not figures or "score" not in figures:
            return None
        names = ("score", "tokens", "dollars", "seconds", "tasks", "failures")
        return cls(**{name: figures[name] for name in names}, metrics=figures.get("metrics", {}))


@dataclass(frozen=True)
class Difference:
    """One harness's score less another's on the same tasks, with its 95% interval."""

    delta: float
    low: float | None
    high: float | None

    @classmethod
    def read(cls, difference: Json | None) -> Difference | None:
        if not difference:
            return None
        return cls(difference["delta"], difference["low"], difference["high"])

    @property
    def significant(self) -> bool:
        """The interval leaves out zero. See the sign of `delta` for which way."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    def __str__(self) -> str:
        interval = (
            "" if self.low is None else f" (95% interval {self.low:+.3f} to {self.high:+.3f})"
        )
        verdict = "" if self.significant else "not "
        return f"{self.delta:+.3f}{interval}, {verdict}statistically significant"
