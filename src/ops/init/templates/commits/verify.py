"""Runs pytest on the named files, as a user who cannot write the reward.

The code under test shares pytest's process. So an exit status is not believed: the report must
show tests that passed, and must show the failure of one that is planted to fail.
"""

from __future__ import annotations

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

NOBODY = 65534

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


def settings(scratch: Path) -> Path:
    """The commit's own, whatever other files the work has added."""
    for name, mark in SETTINGS.items():
        committed = Path("/tests/files", name)
        if committed.exists() and mark.encode() in committed.read_bytes():
            return Path(name)
    empty = scratch / "pytest.ini"
    empty.touch()
    return empty


def main(files: list[str]) -> bool:
    scratch, planted = Path(tempfile.mkdtemp()), f"test_{secrets.token_hex(6)}"
    decoy, report = scratch / f"{planted}.py", scratch / "report.xml"
    decoy.write_text(f"def {planted}():\n    raise AssertionError('this one is meant to fail')\n")
    subprocess.run(["chown", "-Rh", str(NOBODY), ".", str(scratch)], check=True)
    options = ["-q", "--tb=short", "--rootdir=.", "--override-ini=addopts=", f"--junitxml={report}"]
    options += ["-c", str(settings(scratch))]
    command = [sys.executable, "-I", "-c", PYTEST, *options, *files, str(decoy)]
    environment = {**os.environ, "HOME": str(scratch)}
    subprocess.run(command, user=NOBODY, group=NOBODY, extra_groups=[], env=environment)
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = [it.get("name") for it in cases if {"failure", "error"} & {part.tag for part in it}]
    ran = [it for it in cases if it.find("skipped") is None]
    return failed == [planted] and len(ran) > 1


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
