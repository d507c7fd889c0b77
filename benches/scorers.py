"""Compares the scorers with the field's reference scorers, on published files.

    python3 benches/scorers.py --humaneval HumanEval.jsonl --gsm8k example_model_solutions.jsonl \\
        --english xquad.en.json evaluate-v1.1.py --chinese xquad.zh.json mlqa_evaluation_v1.py

The files are those of openai/human-eval, openai/grade-school-math, google-deepmind/xquad, SQuAD
and facebookresearch/MLQA. Each is optional.
"""

from __future__ import annotations

import argparse
import json
import random
import runpy
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# It answers with what its input holds, so no model takes part.
SEED = """class Harness:
    def __init__(self, ctx): pass
    def solve(self, task): return task["given"]
"""


def scores(binary: Path, scorer: str, rows: list[Row], expected: str = "expected") -> list[float]:
    columns = [name for name in ("given", "prompt") if name in rows[0]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = (json.dumps({**row, "id": f"{place:06}"}) for place, row in enumerate(rows))
        (folder / "all.jsonl").write_text("\n".join(lines))
        (folder / "one.jsonl").write_text(json.dumps(rows[0]))
        (folder / "seed.py").write_text(SEED)
        (folder / "metaharness.toml").write_text(
            "seeds = ['seed.py']\n[tasks]\nsearch = 'all.jsonl'\nvalidation = 'one.jsonl'\n"
            f"test = 'one.jsonl'\ninput = {columns}\nexpected = '{expected}'\n"
            f"[evaluator]\nscorer = '{scorer}'\n"
        )
        command = [str(binary), "eval", "seed.py", "--no-docker", "--json"]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
        results = read_lines(folder / json.loads(done.stdout)["results"] / "scores.jsonl")
    return [result["score"] for result in sorted(results, key=lambda result: result["id"])]


def read_lines(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def humaneval(binary: Path, path: Path) -> None:
    problems = read_lines(path)
    for name, body in [("canonical solutions", None), ("stubs", "    return None\n")]:
        rows = [{**row, "given": body or row["canonical_solution"]} for row in problems]
        passed = sum(scores(binary, "tests", rows, expected="test"))
        print(f"HumanEval: {passed:.0f} of {len(rows)} {name} pass")


def gsm8k(binary: Path, path: Path) -> None:
    rows = [
        {"given": it["solution"], "expected": row["ground_truth"], "is_right": it["is_correct"]}
        for row in read_lines(path)
        for it in row.values()
        if isinstance(it, dict)
    ]
    differing = [r for r, s in zip(rows, scores(binary, "number", rows)) if s != r["is_right"]]
    print(f"GSM8K: {len(rows) - len(differing)} of {len(rows)} verdicts equal the published ones")
    for row in differing:
        print(f"  {row['given'][-40:]!r} for {row['expected'][-12:]!r}: theirs {row['is_right']}")


def xquad(binary: Path, path: Path, reference: Callable[[str, str], float]) -> None:
    """Each answer is a span of the passage that begins and ends near the right one."""
    chance, rows = random.Random(0), []
    for article in json.loads(path.read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            for answer in (question["answers"][0] for question in paragraph["qas"]):
                start = max(0, answer["answer_start"] + chance.randint(-12, 3))
                end = answer["answer_start"] + len(answer["text"]) + chance.randint(-3, 12)
                rows.append({"given": paragraph["context"][start:end], "expected": answer["text"]})
    ours = scores(binary, "f1", rows)
    theirs = [reference(row["given"], row["expected"]) for row in rows]
    differing = [row for row, a, b in zip(rows, ours, theirs) if abs(a - b) > 1e-9]
    means = f"mean {sum(ours) / len(rows):.4f} against {sum(theirs) / len(rows):.4f}"
    print(f"{path.name}: {len(rows) - len(differing)} of {len(rows)} scores are equal; {means}")
    for row in differing[:10]:
        print(f"  {row['given']!r} for {row['expected']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/metaharness"))
    parser.add_argument("--humaneval", type=Path)
    parser.add_argument("--gsm8k", type=Path)
    for language in ("--english", "--chinese"):
        parser.add_argument(language, type=Path, nargs=2, metavar=("XQUAD", "SCRIPT"))
    given = parser.parse_args()
    binary = given.binary.resolve()
    if given.humaneval:
        humaneval(binary, given.humaneval)
    if given.gsm8k:
        gsm8k(binary, given.gsm8k)
    if given.english:
        xquad(binary, given.english[0], runpy.run_path(str(given.english[1]))["f1_score"])
    if given.chinese:
        f1_score = runpy.run_path(str(given.chinese[1]))["f1_score"]
        xquad(binary, given.chinese[0], lambda answer, right: f1_score(answer, right, "zh"))


if __name__ == "__main__":
    main()
