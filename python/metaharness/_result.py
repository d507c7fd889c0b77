"""A finished run: what `optimize` and `load_run` return."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass
from pathlib import Path

from ._command import flags, run, run_json
from ._data import StrPath
from ._errors import RunError
from ._figures import Difference, Json, Scores

SPLITS = ("search", "validation", "test")
FRAME_HEIGHT = 720


@dataclass(frozen=True)
class Candidate:
    """A split's scores are None if it was not run there."""

    id: str
    parent: str | None
    outcome: str | None
    search: Scores | None
    validation: Scores | None
    test: Scores | None
    _run: str
    _project: Path

    def __repr__(self) -> str:
        scored = [(split, scores) for split in SPLITS if (scores := getattr(self, split))]
        figures = [f"{split} {scores.score:.3f}" for split, scores in scored]
        figures += [f"{scores.tokens:.0f} tokens a task" for _, scores in scored[-1:]]
        return f"<{self.id}: {', '.join(figures) or self.outcome}>"

    @property
    def diff(self) -> str:
        """Its change to what you began with, as a patch."""
        words = ["export", f"--run={self._run}", "--patch", self.id]
        return str(run_json(words, self._project)["patch"])


@dataclass(frozen=True)
class Applied:
    """The `files` that were written. Those in `merged` hold later edits of yours too."""

    files: list[str]
    merged: list[str]
    diff: str
    commit: str | None
    figures: list[str]


class Result:
    """Printed, it is the run's closing table. In a notebook, it displays as its report."""

    def __init__(self, summary: Json, project: Path) -> None:
        self._project = project
        self.json = summary
        """All of `summary.json`."""
        self.run: str = summary["run"]
        self.gain = Difference.read(summary["gain"])
        """The winner's test score less the baseline's. None if there was no test."""
        self.caveats: list[str] = summary["caveats"]
        """What weakens the result. Read them before you quote the gain."""
        self.dollars: float | None = summary["spent"]["dollars"]
        """What the run spent. None where a price is unknown."""
        self.candidates = [self._candidate(standing) for standing in summary["candidates"]]
        self.frontier = [it for it in self.candidates if it.id in summary["frontier"]]
        """The candidates that no other beats on both score and cost."""

    @property
    def winner(self) -> Candidate:
        """The one to ship. It is the baseline if nothing beat that."""
        return self._named("winner")

    @property
    def baseline(self) -> Candidate:
        """What you began with."""
        return self._named("baseline")

    def apply(
        self,
        candidate: Candidate | None = None,
        *,
        branch: str | None = None,
        dry_run: bool = False,
    ) -> Applied:
        """Write the winner's change into your files, or commit it on a new branch."""
        options = {"run": self.run, "branch": branch, "dry_run": dry_run}
        words = ["apply", *flags(options), (candidate or self.winner).id]
        done = run_json(words, self._project)
        return Applied(done["files"], done["merged"], done["diff"], done["commit"], done["figures"])

    def export(self, to: StrPath, candidate: Candidate | None = None) -> Path:
        """Write the winner as a new folder that runs by itself."""
        options = {"run": self.run, "to": os.path.abspath(to)}
        run(["export", *flags(options), (candidate or self.winner).id], self._project)
        return Path(to)

    def report(self) -> Path:
        """Bring the HTML report up to date, and return its path."""
        return self._project / str(run_json(["report", f"--run={self.run}"], self._project)["path"])

    def log_to_mlflow(
        self, experiment: str = "metaharness", tracking_uri: str | None = None
    ) -> str:
        """Log the figures, the winner's diff and the report. Return the id of MLflow's run."""
        from ._mlflow import log

        return log(self, experiment, tracking_uri)

    def __repr__(self) -> str:
        return run(["summary", f"--run={self.run}"], self._project)[0].strip()

    def _repr_html_(self) -> str:
        """The frame keeps the report's script from the notebook, and its styles too."""
        page = html.escape(self.report().read_text(encoding="utf-8"))
        style = f"width: 100%; height: {FRAME_HEIGHT}px; border: 0"
        frame = f'title="Report" sandbox="allow-scripts" style="{style}"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'

    def _candidate(self, standing: Json) -> Candidate:
        search, validation, test = (Scores.read(standing[it]) for it in SPLITS)
        about = standing["candidate_id"], standing["parent"], standing["outcome"]
        return Candidate(*about, search, validation, test, self.run, self._project)

    def _named(self, role: str) -> Candidate:
        for candidate in self.candidates:
            if candidate.id == self.json[role]:
                return candidate
        reason = self.json["reason"] or "it stopped early"
        raise RunError(f"the run has no {role}, as no seed is scored in full: {reason}", self.run)
