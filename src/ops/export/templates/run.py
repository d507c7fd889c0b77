"""Answer the input on the command line, or each JSON line of stdin."""

from __future__ import annotations

import argparse
import hashlib
import importlib
import json
import multiprocessing
import os
import random
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE))

from exported.calls import ModelError  # noqa: E402
from exported.context import STARTED_IN, Context  # noqa: E402
from exported.files import with_parts  # noqa: E402
from exported.models import SETTINGS  # noqa: E402

harness: Any = None


def load(base_url: str | None = None, model: str | None = None) -> Any:
    """Return the harness, ready for `solve(input)`."""
    file = HERE / "knobs.json"
    knobs = json.loads(file.read_bytes()) if file.exists() else {}
    ctx = Context(knobs, base_url, model)
    if (HERE / "exported/endpoint.py").exists():
        importlib.import_module("exported.endpoint").Endpoint(ctx).open()
    random.seed(0)
    if command := SETTINGS["command"]:
        loaded = importlib.import_module("exported.program").Program(command, HERE, ctx, knobs)
    else:
        loaded = importlib.import_module("harness").Harness(ctx)
    if hasattr(loaded, "learn"):
        file = HERE / "exported/train.jsonl"
        lines = file.read_bytes().splitlines() if file.exists() else []
        loaded.learn([json.loads(line) for line in lines])
    return loaded


def seeded(input: Any) -> Any:
    text = json.dumps(input, ensure_ascii=False, separators=(",", ":"))
    random.seed(int.from_bytes(hashlib.sha256(text.encode()).digest()[4:8], "big"))
    return harness.solve(with_parts(input, STARTED_IN))


def solve(input: Any) -> Any:
    """As it was measured: `random` is seeded by the input, and no task sees another's state."""
    with redirect_stdout(sys.stderr):
        if sys.platform != "linux":  # forking is not safe there
            return seeded(input)
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            return process.submit(seeded, input).result()


def tasks() -> Iterator[Any]:
    for number, line in enumerate(sys.stdin.buffer, 1):
        if line.strip():
            try:
                yield json.loads(line)
            except ValueError:
                sys.exit(f'error: line {number} is not JSON; each must be like {{"input": "text"}}')


def main() -> None:
    global harness
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "input", nargs="?", help='text; without it, stdin holds {"input": ...} lines'
    )
    parser.add_argument("--base-url", help="the server, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", help="the model's name on that server")
    args = parser.parse_args()
    if os.getenv("PYTHONHASHSEED") != "0" and os.name == "posix":
        # The order of a set can reach a prompt.
        os.execve(
            sys.executable, [sys.executable, *sys.argv], {**os.environ, "PYTHONHASHSEED": "0"}
        )
    os.chdir(HERE)
    with redirect_stdout(sys.stderr):
        harness = load(args.base_url, args.model)
    if args.input is not None:
        answer = solve(args.input)
        print(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))
        return
    for task in tasks():
        row = task if isinstance(task, dict) and "input" in task else {"input": task}
        print(json.dumps({**row, "answer": solve(row["input"])}, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (ModelError, OSError) as error:
        sys.exit(f"error: {error}")
