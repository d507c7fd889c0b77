"""Times `init` and `check` on files of 10,000, 100,000 and 1,000,000 rows, with their peak memory.

    cargo build --release && python3 benches/intake.py

The seed is replaced by one that calls no model, so all of the time is the product's own.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

SEED = """class Harness:
    def __init__(self, ctx): pass
    def solve(self, text): return "queue 1"
"""


def write_rows(path: Path, count: int) -> None:
    chance = random.Random(0)
    words = [f"word{n}" for n in range(5000)]
    rows = ((" ".join(chance.choices(words, k=20)), f"queue {n % 40}") for n in range(count))
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(["text", "queue"])
            csv.writer(file).writerows(rows)
        else:
            file.writelines(json.dumps({"text": t, "queue": q}) + "\n" for t, q in rows)


def measure(command: list[str], folder: Path) -> str:
    began = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status and process.stderr:
        raise SystemExit(process.stderr.read().decode())
    return f"{time.perf_counter() - began:6.2f} s {usage.ru_maxrss / 1024:5.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/metaharness"))
    binary = str(parser.parse_args().binary.resolve())
    print(f"{'file':8}{'rows':>10}  {'init':17}  check")
    for name in ["a.csv", "a.jsonl"]:
        for count in [10_000, 100_000, 1_000_000]:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                write_rows(folder / name, count)
                init = measure([binary, "init", name, "--fixed-model", "ollama:unused"], folder)
                (folder / "seeds/plain/harness.py").write_text(SEED)
                check = measure([binary, "check", "--no-docker"], folder)
                print(f"{name:8}{count:>10,}  {init}  {check}")


if __name__ == "__main__":
    main()
