"""Runs each case of a transcript on a fresh copy of the project, and compares what it prints.

A case is a line `$ COMMAND`, then the standard output that is expected, then `[STATUS]` unless the
status is 0. Only text crosses from the code under test to this process.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NOBODY = 65534
LONGEST_OUTPUT = 100_000


def run(command: str) -> tuple[str, str]:
    """What it printed, with its status, and its standard error."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as out:
        shutil.copytree(".", f"{home}/app", symlinks=True)
        subprocess.run(["chown", "-Rh", str(NOBODY), home], check=True)
        with tempfile.TemporaryFile() as err:
            status = subprocess.call(
                ["timeout", "-s", "KILL", "20", "bash", "-c", command],
                cwd=f"{home}/app",
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                user=NOBODY,
                group=NOBODY,
                extra_groups=[],
            )
            out.seek(0)
            err.seek(0)
            printed, errors = (
                it.read(LONGEST_OUTPUT).decode(errors="replace") for it in (out, err)
            )
    return printed + (f"[{status}]" if status else ""), errors


def main(transcript: Path) -> bool:
    cases = re.split(r"^\$ ", transcript.read_text(), flags=re.MULTILINE)[1:]
    passed = 0
    for command, _, expected in (case.partition("\n") for case in cases):
        printed, errors = run(command)
        if printed.rstrip("\n") == expected.rstrip("\n"):
            passed += 1
        else:
            print(
                f"FAILED: {command}\nexpected:\n{expected}got:\n{printed[:1000]}\n{errors[-500:]}"
            )
    print(f"{passed} of {len(cases)} cases passed")
    return passed == len(cases) > 0


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
