"""From a call's arguments to a domain, which `metaharness init` writes and checks."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ._command import flags, run
from ._data import Data, StrPath, as_files
from ._errors import InputError
from ._scorer import PythonScorer, ScoreFunction

App = Callable[..., Any] | str | Sequence[str]
Names = str | Sequence[str]

STATE = Path(".metaharness")
DOMAINS = STATE / "python" / "v1"
DOMAIN_FILE = "metaharness.toml"


@dataclass(frozen=True)
class Job:
    """What is to be measured: each field is the argument of that name."""

    app: App | None = None
    data: Data | None = None
    scorer: ScoreFunction | str | None = None
    editable: Names | None = None
    prompt: StrPath | None = None
    input: Names | None = None
    expected: Names | None = None
    fixed_model: str | None = None
    settings: Mapping[str, Any] | None = None
    domain: StrPath | None = None

    def prepare(self, project: Path) -> tuple[list[str], PythonScorer | None]:
        """Return the flags that name its domain, and the scorer that must be listening."""
        scorer = PythonScorer(self.scorer) if callable(self.scorer) else None
        if self.data is not None and self.domain is None:
            return [f"--domain={self._write(self.data, scorer, project)}"], scorer
        for field in fields(self):
            is_given = getattr(self, field.name) is not None
            if is_given and field.name not in ("fixed_model", "domain"):
                why = "needs `data`" if self.domain is None else "cannot go with `domain`"
                raise InputError(f"`{field.name}` {why}")
        return list(flags({"domain": self.domain, "fixed_model": self.fixed_model})), None

    def _write(self, data: Data, scorer: PythonScorer | None, project: Path) -> Path:
        """The folder is named by all that goes into it, so the same call finds it again."""
        files = scorer.files() if scorer else {}
        if isinstance(data, (str, os.PathLike)):
            paths, examples = [os.fspath(data)], {}
        else:
            paths, examples = [], as_files(data)
        options = {
            **app_options(self.app, project),
            **{name: getattr(self, name) for name in ("editable", "input", "expected", "prompt")},
            "fixed_model": self.fixed_model,
            "settings": json.dumps(self._settings(scorer), default=os.fspath),
        }
        files |= examples
        contents = {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
        asked = json.dumps([paths, list(flags(options)), contents])
        folder = DOMAINS / hashlib.sha256(asked.encode()).hexdigest()[:16]
        if not (project / folder / DOMAIN_FILE).exists():
            with new_folder(project, folder, files):
                paths += [str(folder / name) for name in examples]
                run(["init", f"--to={folder}", *flags(options), "--", *paths], project)
        return folder

    def _settings(self, scorer: PythonScorer | None) -> dict[str, Any]:
        settings = dict(self.settings or {})
        if self.scorer is not None:
            evaluator = scorer.settings() if scorer else {"scorer": self.scorer}
            settings["evaluator"] = {**evaluator, **settings.get("evaluator", {})}
        return settings


@contextlib.contextmanager
def new_folder(project: Path, folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """It is removed again if the block fails."""
    shutil.rmtree(project / folder, ignore_errors=True)
    (project / folder).mkdir(parents=True)
    (project / STATE / ".gitignore").write_text("*\n")
    try:
        for name, body in files.items():
            (project / folder / name).write_bytes(body)
        yield
    except BaseException:
        shutil.rmtree(project / folder, ignore_errors=True)
        raise


def app_options(app: App | None, project: Path) -> dict[str, str]:
    if app is None:
        return {}
    if isinstance(app, str):
        return {"entry": app}
    return {"entry": entry_of(app, project)} if callable(app) else {"command": shlex.join(app)}


def entry_of(function: Callable[..., Any], project: Path) -> str:
    """How a sandbox finds the function: it imports a copy of the project's files."""
    owner = function.__self__ if inspect.ismethod(function) else function
    method = f".{function.__name__}" if inspect.ismethod(function) else ""
    home = getattr(inspect.unwrap(function), "__module__", None)
    # An object, such as a chain, is an instance of another package's class.
    modules = sorted(sys.modules.copy().items(), key=lambda entry: entry[0] != home)
    for name, module in modules:
        path = Path(getattr(module, "__dict__", {}).get("__file__") or "/").resolve()
        is_own = path.is_relative_to(project.resolve()) and "site-packages" not in path.parts
        if not is_own or name == "__main__" or name != home and inspect.isfunction(owner):
            continue
        for variable, value in vars(module).items():
            if value is owner:
                return f"{path.relative_to(project.resolve())}:{variable}{method}"
    raise InputError(
        f"`app` runs in a sandbox, which imports it from the files under {project}, and "
        f"{getattr(function, '__qualname__', function)!s} is at the top level of none of them. "
        "Move it out of this script or notebook into a module (in a notebook: %%writefile app.py), "
        "and import it from there."
    )
