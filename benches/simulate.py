"""Runs whole searches on made-up harnesses whose true scores are known.

    cargo build --release && python3 benches/simulate.py

A harness is right with the probability that its knob names. Half of its luck on a task is that
task's difficulty, which all harnesses share. No model is called; all else is the real loop.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SEED = 0.6
DOMAIN = """seeds = ["seed.py"]
[tasks]
search = "search.jsonl"
validation = "validation.jsonl"
test = "test.jsonl"
[evaluator]
scorer = "exact"
[sandbox]
kind = "none"
"""
HARNESS = """import random

class Harness:
    def __init__(self, ctx):
        self.variant = ctx.knob("variant", {0}[0], {0})

    def solve(self, task):
        shared, own = random.Random(task), random.Random(f"{{task}} {{self.variant}}")
        luck = (shared if own.random() < 0.5 else own).random()
        return "right" if luck < self.variant[1] else "wrong"
"""


def search(binary: Path, name: str, leads: list[float], sizes: list[int], flags: str) -> list[Json]:
    """The summary, then each candidate's record with its true `lead` over the seed."""
    variants = [[place, round(SEED + lead, 3)] for place, lead in enumerate([0.0, *leads])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "metaharness.toml").write_text(DOMAIN)
        (folder / "seed.py").write_text(HARNESS.format(variants))
        for split, size in zip(["search", "validation", "test"], sizes):
            rows = ({"input": f"{name} {split} {n}", "expected": "right"} for n in range(size))
            (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [str(binary), "optimize", "--json", *flags.split()]
        printed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
        records = [
            json.loads(file.read_bytes())
            for file in folder.glob("runs/*/history/*/*/candidate.json")
        ]
        for record in records:
            setup = next(folder.glob(f"runs/*/history/*/{record['candidate_id']}/setup.json"))
            record["lead"] = round(json.loads(setup.read_bytes())["knobs"][0]["value"][1] - SEED, 3)
        return [json.loads(printed), *records]


def gain_of(binary: Path, name: str, leads: list[float], cap: str) -> Json:
    flags = f"--iterations 2 --candidates 2 {cap}"
    summary, *records = search(binary, name, leads, [30, 30, 100], flags)
    [winner] = [record for record in records if record["candidate_id"] == summary["winner"]]
    return {**summary["gain"], "truth": winner["lead"], "is_seed": winner["parent"] is None}


def is_lost(binary: Path, name: str, cap: str) -> bool:
    """Whether the one candidate that is 10 points better than the seed fails to win."""
    flags = f"--iterations 2 --candidates 2 --no-test {cap}"
    summary, *records = search(binary, name, [-0.3, -0.2, -0.1, 0.1], [100, 100, 1], flags)
    [winner] = [record for record in records if record["candidate_id"] == summary["winner"]]
    return bool(winner["lead"] < 0.1)


def claims(binary: Path, runs: range, cap: str, pool: ThreadPoolExecutor) -> None:
    gains = list(pool.map(lambda n: gain_of(binary, f"luck {n}", [0.0] * 4, cap), runs))
    moved = sum(not gain["is_seed"] for gain in gains)
    shown = sum(gain["shown"] for gain in gains)
    print(f"  luck alone: {shown} of {len(gains)} runs claim a gain; in {moved} a candidate won")

    leads = [-0.1, 0.05, 0.1, 0.2]
    gains = list(pool.map(lambda n: gain_of(binary, f"real {n}", leads, cap), runs))
    # Where the seed wins, the gain is zero by definition, and is not counted as a success.
    gains = [gain for gain in gains if not gain["is_seed"]]
    covered = sum(gain["low"] <= gain["truth"] <= gain["high"] for gain in gains)
    print(f"  coverage: {covered} of {len(gains)} intervals hold the true gain")


def losses(binary: Path, runs: range, cap: str, pool: ThreadPoolExecutor) -> None:
    lost = list(pool.map(lambda n: is_lost(binary, f"lost {n}", cap), runs))
    print(f"  10 points better: lost in {sum(lost)} of {len(lost)} runs")


def cuts(binary: Path, runs: range, pool: ThreadPoolExecutor) -> None:
    mix = [-0.4, -0.3, -0.2, -0.1, 0.0, 0.1]
    flags = f"--iterations 1 --candidates {2 * len(mix)} --no-test --no-adjudicator"
    searches = pool.map(lambda n: search(binary, f"cuts {n}", 2 * mix, [100, 1, 1], flags), runs)
    records = [record for _, *all in searches for record in all if record["parent"]]
    ran = sum((record["search"] or record["partial"])["tasks"] for record in records)
    print(f"  early cuts: {1 - ran / (100 * len(records)):.1%} of gate 1's task runs saved")
    for lead in mix:
        outcomes = [record["outcome"] for record in records if record["lead"] == lead]
        print(f"    true lead {lead:+.1f}: {outcomes.count('cut')} of {len(outcomes)} cut")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/metaharness"))
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()
    binary, runs = args.binary.resolve(), range(args.runs)
    with ThreadPoolExecutor(2) as pool:
        # Each cap is about half of what scoring in full would take.
        print("in a race")
        losses(binary, runs[::2], "--max-task-runs 500", pool)
        claims(binary, runs, "--max-task-runs 150", pool)
        print("with no cap")
        losses(binary, runs[::2], "", pool)
        claims(binary, runs, "", pool)
        cuts(binary, runs[::2], pool)


if __name__ == "__main__":
    main()
