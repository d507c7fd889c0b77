"""Times the report and the commands that read runs, on a made-up run of 500 candidates.

    cargo build --release && python3 benches/report.py

The binary scores a seed, so that the run's format is its own. The other candidates' files are
written here: each has a trace of its own for every task, and every one has been through gate 2.
"""

from __future__ import annotations

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DOMAIN = """seeds = ["seed"]
[tasks]
train = "train.jsonl"
search = "search.jsonl"
validation = "validation.jsonl"
test = "test.jsonl"
id = "id"
[evaluator]
scorer = "exact"
[sandbox]
kind = "none"
"""
SEED = "class Harness:\n    def __init__(self, ctx): ...\n    def solve(self, text): return '?'\n"
LABELS = [f"queue-{number}" for number in range(12)]
WORDS = [f"{start}{end}" for start in ("car", "pay", "ret", "del") for end in ("d", "ment", "urn")]
COMMANDS = [
    "runs",
    "frontier",
    "show winner",
    "show 7 --task search-3",
    "diff winner",
    "failures",
    "history top",
    "history versus 7 8",
    "history failures",
    "history unsolved",
]

rng = random.Random(0)


def sentence(words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words))


def write_lines(path: Path, lines: Iterable[Json], mode: str = "w") -> None:
    with path.open(mode) as file:
        file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def score(run: Path, folder: Path, tasks: list[Json], number: int, stage: str) -> Json:
    """Writes one evaluation's scores, ledger entries and event, and returns its figures."""
    skill, tokens = rng.uniform(0.2, 0.5) + min(number / 1500, 0.4), rng.randint(100, 900)
    lines: list[Json] = []
    bill: list[Json] = []
    (folder / "traces").mkdir(parents=True)
    for place, task in enumerate(tasks):
        answer = task["expected"] if rng.random() < skill else rng.choice(LABELS)
        result = {"score": float(answer == task["expected"]), "answer": answer, "failure": None}
        usage = {"calls": 1, "tokens": tokens, "dollars": tokens / 1e7, "seconds": 0.5}
        lines.append({**task, **result, **usage, "group": task["id"]})
        call = (number * 2 + (stage == "gate2")) * 10**6 + place
        bill += [
            {"entry": "reserved", "call": call, "model": "fixed", "stage": stage, "dollars": 0.001},
            {"entry": "settled", "call": call, "dollars": tokens / 1e7, "tokens": tokens},
            {"entry": "task", "stage": stage},
        ]
        if stage == "gate1":
            prompt = {"role": "user", "content": f"{number}: {sentence(120)}\n{task['input']}"}
            step = {"type": "call", "request": {"messages": [prompt]}, "reply": {"content": answer}}
            steps: list[Json] = [{"type": "task", **task}, step, {"type": "result", **result}]
            write_lines(folder / "traces" / f"{task['id']}.jsonl", steps)
    write_lines(folder / "scores.jsonl", lines)
    write_lines(run / "ledger.jsonl", bill, "a")
    scores = [line["score"] for line in lines]
    error = statistics.stdev(scores) / len(scores) ** 0.5
    means = {"score": statistics.mean(scores), "score_error": error, **usage}
    figures = {**means, "tasks": len(tasks), "failures": 0}
    subject, runs = f"candidate-{number}", number * 600
    spent = {"dollars": runs / 2e4, "tokens": runs * 500, "task_runs": runs}
    events: list[Json] = [
        {"event": "stage", "subject": subject, "stage": stage},
        {"event": "evaluated", "subject": subject, "stage": stage, "figures": figures},
        {"event": "outcome", "candidate": subject, "outcome": "verified", "reason": None},
        {"event": "milestone", "candidate": subject, **spent},
    ]
    write_lines(run / "events.jsonl", ({"time": "2026-01-01T00:00:00Z", **e} for e in events), "a")
    return figures


def add_candidate(run: Path, number: int, seed: Json, splits: dict[str, list[Json]]) -> None:
    name, iteration = f"candidate-{number}", (number + 1) // 2
    folder = run / "history" / f"iteration-{iteration}" / name
    figures = score(run, folder, splits["search"], number, "gate1")
    score(run, run / "sealed" / "validation" / name, splits["validation"], number, "gate2")
    record = {
        **seed,
        "candidate_id": name,
        "iteration": iteration,
        "parent": f"candidate-{max(0, 2 * iteration - 2 - rng.randrange(8))}",
        "proposal": f"{sentence(8)}\n\n{sentence(150)}",
        "score": figures["score"],
        "search": figures,
    }
    (folder / "candidate.json").write_text(json.dumps(record))
    notes = [f"# {sentence(8)}\n" for _ in range(100)]
    for part in ("harness", "transcripts"):
        (folder / part).mkdir()
    (folder / "harness" / "harness.py").write_text("".join(notes) + SEED)
    header = "diff --git a/harness.py b/harness.py\n@@ -0,0 +1,100 @@\n"
    (folder / "diff.patch").write_text(header + "".join(f"+{note}" for note in notes))
    turns = ({"type": "reply", "reply": {"content": sentence(400)}} for _ in range(20))
    write_lines(folder / "transcripts" / "proposer.jsonl", turns)


def make_run(binary: str, project: Path, candidates: int, tasks: int) -> None:
    sizes = {"train": 10, "search": tasks, "validation": 100, "test": 100}
    splits: dict[str, list[Json]] = {
        split: [
            {"id": f"{split}-{number}", "input": sentence(30), "expected": rng.choice(LABELS)}
            for number in range(size)
        ]
        for split, size in sizes.items()
    }
    for split, lines in splits.items():
        write_lines(project / f"{split}.jsonl", lines)
    (project / "metaharness.toml").write_text(DOMAIN)
    (project / "seed").mkdir()
    (project / "seed" / "harness.py").write_text(SEED)
    optimize = [binary, "optimize", "--iterations", "0", "--no-test"]
    seconds([*optimize, "--run", "big"], project)
    run = project / "runs" / "big"
    seed = json.loads((run / "history/iteration-0/candidate-0/candidate.json").read_text())
    for number in range(1, candidates):
        add_candidate(run, number, seed, splits)
    # This brings the index and the summary up to date.
    seconds([*optimize, "--resume", "big"], project)


def seconds(command: list[str], project: Path) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the report and the reading commands.")
    parser.add_argument("--binary", type=Path, default=Path("target/release/metaharness"))
    parser.add_argument("--candidates", type=int, default=500)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="make the run in this folder, or use its run")
    args = parser.parse_args()
    binary = str(args.binary.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        project = (args.keep or Path(scratch)).resolve()
        project.mkdir(exist_ok=True)
        if not (project / "runs").exists():
            make_run(binary, project, args.candidates, args.tasks)

        def measure(name: str, command: list[str]) -> None:
            median = statistics.median(seconds(command, project) for _ in range(args.repeats))
            print(f"{name:<40}{median:6.2f} s", flush=True)

        for command in [*COMMANDS, "report"]:
            measure(command, [binary, *command.split()])
        page = project / "runs" / "big" / "report.html"
        print(f"{'report.html':<40}{page.stat().st_size / 1e6:6.1f} MB")
        if shutil.which("chromium") is None:
            raise SystemExit("There is no `chromium` on PATH, so opening the page was not timed.")
        browser = ["chromium", "--headless", "--no-sandbox", "--window-size=1280,900"]
        browser += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={scratch}/profile"]
        browser += [f"--screenshot={scratch}/page.png"]
        measure("Chromium: start, draw a blank page", [*browser, "about:blank"])
        measure("Chromium: start, draw the report", [*browser, page.as_uri()])


if __name__ == "__main__":
    main()
