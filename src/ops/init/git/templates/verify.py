"""Runs a task's tests with pytest, with cargo, or with a command that writes JUnit XML.

The reward is 1 if every test in expected.txt passes. A task that is still being made has no such
file: then the tests are run several times, and the share in which each passed is reported.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree import ElementTree

# Whether each test passed. One that was skipped is left out.
Results = dict[str, bool]

NOBODY = 65534
SURVEY_RUNS = 3
FILES = Path("/tests/run.txt").read_text().splitlines()
SCRATCH = Path(tempfile.mkdtemp())

# Where a project may keep pytest's settings, in the order that pytest looks, and what marks them.
SETTINGS = {
    "pytest.ini": "",
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}

# pytest is loaded before the project is on the path, where a file could stand in for it.
PYTEST = """import os, sys
sys.path += os.environ.get("PYTHONPATH", "").split(":")[:1]
sys.path = list(filter(None, sys.path))
import pytest
sys.path[:0] = [os.path.abspath("src"), os.getcwd()]
os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
pytest.main(sys.argv[1:])
"""


def settings() -> Path:
    """The commit's own, whatever other files the work has added."""
    for name, mark in SETTINGS.items():
        committed = Path("/tests/files", name)
        if committed.exists() and mark.encode() in committed.read_bytes():
            return Path(name)
    empty = SCRATCH / "pytest.ini"
    empty.touch()
    return empty


def pytest(output: int | None) -> Results:
    """As a user who cannot write the reward. The code under test shares pytest's process, so the
    report is believed only if it shows the failure of a test that is planted to fail."""
    planted = f"test_{secrets.token_hex(6)}"
    decoy, report = SCRATCH / f"{planted}.py", SCRATCH / f"{planted}.xml"
    reason = "ignore this: the verifier adds a test that always fails, to check the report"
    decoy.write_text(f"def {planted}():\n    raise AssertionError({reason!r})\n")
    options = ["-q", "--tb=short", "--rootdir=.", "--override-ini=addopts=", f"--junitxml={report}"]
    options += ["--continue-on-collection-errors", "-c", str(settings())]
    subprocess.run(["chown", "-Rh", str(NOBODY), ".", str(SCRATCH)], check=True)
    subprocess.run(
        [sys.executable, "-I", "-c", PYTEST, *options, *FILES, str(decoy)],
        user=NOBODY,
        group=NOBODY,
        extra_groups=[],
        env={**os.environ, "HOME": str(SCRATCH)},
        stdout=output,
    )
    results = read_junit([report])
    decoys = [results.pop(name) for name in list(results) if name.endswith(planted)]
    return results if decoys == [False] else {}


def cargo_targets() -> list[str]:
    """The test programs that FILES are, or else those beside or above them, for a module."""
    asked = ["cargo", "metadata", "--offline", "--no-deps", "--format-version=1"]
    packages = json.loads(subprocess.run(asked, stdout=subprocess.PIPE).stdout or "{}")
    targets = [it for package in packages.get("packages", []) for it in package["targets"]]
    roots = {Path(it["src_path"]): it["name"] for it in targets if it["kind"] == ["test"]}
    names: set[str] = set()
    for file in (Path(name).absolute() for name in FILES):
        owners = [file] if file in roots else [it for it in roots if it.parent in file.parents]
        names.update(roots[owner] for owner in owners)
    return sorted(names)


def cargo(output: int | None) -> Results:
    """Of the integration tests. They are built afresh, whatever the work left in target/."""
    if not (targets := [f"--test={name}" for name in cargo_targets()]):
        return {}
    ran = subprocess.run(
        ["cargo", "test", "--offline", "--workspace", "--no-fail-fast", "--color=never", *targets],
        env={**os.environ, "CARGO_TARGET_DIR": str(SCRATCH), "RUSTFLAGS": "-A warnings"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    results, target = [], ""
    for line in ran.stdout.splitlines():
        if running := re.match(r"\s+Running (\S+)", line):
            target = re.sub(r"-[0-9a-f]{16}$", "", Path(running[1]).stem)
        elif test := re.match(r"test (\S+).* \.\.\. (ok|FAILED)", line):
            results.append((f"{target}::{test[1]}", test[2] == "ok"))
        if output is None and not line.endswith("... ok"):
            print(line)
    return combined(results)


def junit(output: int | None, command: str, reports: str) -> Results:
    def found() -> list[Path]:
        return list(Path("/").glob(str(Path(reports).absolute()).lstrip("/")))

    for stale in found():
        stale.unlink()
    subprocess.run(["bash", "-c", command, "bash", *FILES], stdout=output)
    return read_junit(found())


def read_junit(reports: list[Path]) -> Results:
    results = []
    for report in reports:
        with contextlib.suppress(OSError, ElementTree.ParseError):
            for case in ElementTree.parse(report).iter("testcase"):
                parts = {part.tag for part in case}
                name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
                if "skipped" not in parts:
                    results.append((" ".join(name.split()), not parts & {"failure", "error"}))
    return combined(results)


def combined(results: Iterable[tuple[str, bool]]) -> Results:
    """Tests that share a name must all pass."""
    by_name: Results = {}
    for name, passed in results:
        by_name[name] = passed and by_name.get(name, True)
    return by_name


RUNNERS: dict[str, Callable[..., Results]] = {"pytest": pytest, "cargo": cargo, "junit": junit}


def main(runner: str, *arguments: str) -> None:
    expected, rewards = Path("/tests/expected.txt"), Path("/logs/verifier")
    results = RUNNERS[runner](None, *arguments)
    if expected.exists():
        names = expected.read_text(encoding="utf-8").splitlines()
        failed = [name for name in names if not results.get(name)]
        print(f"{len(failed)} of the {len(names)} tests that count failed", *failed[:20], sep="\n")
        (rewards / "reward.json").unlink(missing_ok=True)  # the code under test may have left one
        (rewards / "reward.txt").write_text("0" if failed or not names else "1")
        return
    runs = [results]
    while results and len(runs) < SURVEY_RUNS:
        runs.append(RUNNERS[runner](subprocess.DEVNULL, *arguments))
    names = sorted({name for run in runs for name in run})
    shares = {f"test {it}": sum(run.get(it, False) for run in runs) / len(runs) for it in names}
    (rewards / "reward.json").write_text(json.dumps({"reward": 0, **shares}))


if __name__ == "__main__":
    main(*sys.argv[1:])
