"""The four functions. Each turns its arguments into one command."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _command
from ._data import Data, StrPath
from ._domain import App, Job, Names
from ._measured import Comparison, Evaluation
from ._result import Result
from ._scorer import ScoreFunction

Split = Literal["train", "search", "validation", "test"]
Budget = float | Literal["none"]
Flag = str | float | bool | os.PathLike[str] | Sequence[str] | None


def optimize(
    app: App | None = None,
    data: Data | None = None,
    scorer: ScoreFunction | str | None = None,
    *,
    editable: Names | None = None,
    prompt: StrPath | None = None,
    input: Names | None = None,
    expected: Names | None = None,
    fixed_model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    domain: StrPath | None = None,
    model: str | None = None,
    budget: Budget | None = None,
    iterations: int | None = None,
    goal: str | None = None,
    resume: str | bool = False,
    progress: bool = True,
    **flags: Flag,
) -> Result:
    """Search for a better version of an app or a prompt, then test it on held-out examples.

    Args:
        app: A function from a module under the current folder, its name as "module:function", or
            a command as a list of words. With neither `app` nor `prompt`, a harness is written.
        data: A file's path, a list of dicts, a pandas frame or a Hugging Face data set; or a dict
            of those by split. Without it, `domain` is used.
        scorer: A function of `(answer, expected)`, and optionally `input`. It returns a number, or
            a dict with `score` and optionally `metrics` and `feedback`. Or a built-in scorer's
            name. By default, one is chosen from the data.
        editable: Globs of the files that may change. By default, the function's own file.
        prompt: In place of `app`, a text file with `{placeholders}`.
        input: The columns that the app gets, where their names leave that open.
        expected: The columns that hold the right answer.
        fixed_model: The model that the app calls, as "provider:name". By default, the one that its
            code names.
        settings: Any keys of `metaharness.toml`, such as `{"sandbox": {"task_timeout": "2m"}}`.
        domain: In place of all those, a `metaharness.toml`. By default, the one in this folder.
        model: The LLM that rewrites the code.
        budget: The most dollars to spend on all models together.
        iterations: Rounds of rewriting and scoring. By default, as many as the budget buys.
        goal: What you want from the search, in your own words.
        resume: The name of a run to go on with, or True for the latest.
        progress: Whether to show progress.
        flags: Any other flag of `metaharness optimize`, such as `no_docker=True`.
    """
    job = Job(app, data, scorer, editable, prompt, input, expected, fixed_model, settings, domain)
    project = Path.cwd()
    domain_flags, listener = job.prepare(project)
    options = {"model": model, "budget": budget, "iterations": iterations, "resume": resume}
    words = ["optimize", *domain_flags, *_command.flags({**options, **flags})]
    _, run = _command.run([*words, "--", *filter(None, [goal])], project, listener, progress)
    return load_run(run, folder=project)


def evaluate(
    app: App | None = None,
    data: Data | None = None,
    scorer: ScoreFunction | str | None = None,
    *,
    prompt: StrPath | None = None,
    input: Names | None = None,
    expected: Names | None = None,
    fixed_model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    domain: StrPath | None = None,
    harness: StrPath | None = None,
    split: Split = "search",
    budget: Budget | None = None,
    progress: bool = True,
    **flags: Flag,
) -> Evaluation:
    """Score an app or a prompt on one split of the data. The arguments are those of `optimize`.

    Args:
        harness: Another version to score: a folder, a prompt's file, a run or a git revision.
    """
    job = Job(app, data, scorer, None, prompt, input, expected, fixed_model, settings, domain)
    options = {"split": split, "budget": budget, **flags}
    printed = _measure("eval", job, [harness] if harness else [], options, progress)
    return Evaluation.read(printed, Path.cwd())


def compare(
    *harnesses: StrPath,
    models: Sequence[str] = (),
    app: App | None = None,
    data: Data | None = None,
    scorer: ScoreFunction | str | None = None,
    prompt: StrPath | None = None,
    input: Names | None = None,
    expected: Names | None = None,
    fixed_model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    domain: StrPath | None = None,
    split: Split = "validation",
    budget: Budget | None = None,
    progress: bool = True,
    **flags: Flag,
) -> Comparison:
    """Score several versions, or one on several models, each paired with the first.

    The other arguments are those of `optimize`.

    Args:
        harnesses: Each is "app", a folder, a prompt's file, a run or a git revision.
        models: Each is "provider:name", or "default" for the fixed model.
    """
    job = Job(app, data, scorer, None, prompt, input, expected, fixed_model, settings, domain)
    options = {"models": models, "split": split, "budget": budget, **flags}
    return Comparison.read(_measure("compare", job, harnesses, options, progress))


def load_run(run: str | None = None, *, folder: StrPath = ".") -> Result:
    """Open a finished run from `runs/` under `folder`. By default, the latest."""
    project = Path(folder).absolute()
    return Result(_command.run_json(["summary", *_command.flags({"run": run})], project), project)


def _measure(
    command: str, job: Job, names: Sequence[StrPath], options: Mapping[str, object], progress: bool
) -> dict[str, Any]:
    domain_flags, listener = job.prepare(Path.cwd())
    words = [
        command,
        *domain_flags,
        *_command.flags(options),
        "--",
        *(os.fspath(it) for it in names),
    ]
    return _command.run_json(words, Path.cwd(), listener, progress)
