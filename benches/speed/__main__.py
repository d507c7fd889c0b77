"""Measures what the product adds to a model's own time, and prints each figure beside its target.

    cargo build --release && python3 benches/speed [NAME ...]

It needs Docker and an idle machine. The peers are measured if `pip install gepa==0.1.4
openevolve==0.4.0` has been run, and the embedded model if --ollama names that model in Ollama.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import peers
from project import HTTP_SEED, Project
from provider import serve

Row = tuple[str, str, str]


def slow_model(project: Project) -> Iterator[Row]:
    with serve(seconds=0.5) as url:
        project.lay_out(url, tasks=2000, concurrency=64)
        (project.scratch / "over_http.py").write_text(HTTP_SEED)
        took, over_http = (project.run(f"eval {it}.py").seconds for it in ("seed", "over_http"))
    yield "2,000 tasks, 500 ms a call, 64 at once", f"{took / 16:.3f} x 16 s", "1.10 x"
    yield "  through HTTP", f"{over_http / 16:.3f} x 16 s", "1.10 x"


def images(project: Project) -> Iterator[Row]:
    with serve() as url:
        project.lay_out(url, tasks=1000)
        project.with_images(1_000_000)
        run = project.run("eval seed.py")
    yield (
        "memory, 1,000 images of 1 MB",
        f"{run.megabytes:.0f} MB, in {run.seconds:.0f} s",
        "100 MB",
    )


def instant_model(project: Project) -> Iterator[Row]:
    runs = {}
    with serve() as url:
        for name, tasks, padding in [("few", 500, 0), ("many", 5000, 0), ("long", 5000, 20_000)]:
            project.lay_out(url, tasks, padding=padding)
            runs[name] = project.run("eval seed.py")
    few, many, long = runs.values()
    each = (many.seconds - few.seconds) / 4.5
    yield "each further task, instant model", f"{each:.2f} ms", "3 ms"
    for name, theirs in peers.measure(500):
        yield f"  {name}, no sandbox", f"{theirs:.2f} ms, ours {each / theirs:.2f} x", ""
    yield "10 times the tasks", f"{many.seconds / few.seconds:.1f} x the time", "11 x"
    yield "memory, 5,000 tasks", f"{many.megabytes:.0f} MB", "100 MB"
    yield "  with 100 MB of traces", f"{long.megabytes / many.megabytes:.2f} x", "1 x"


def many_candidates(project: Project) -> Iterator[Row]:
    runs = []
    with serve() as url:
        for iterations in (20, 200):
            project.lay_out(url, tasks=20)
            runs.append(project.run(f"optimize --iterations {iterations} --no-docker"))
    few, many = (run.cpu_seconds for run in runs)
    yield "200 iterations against 20", f"{many / few:.1f} x the CPU ({many:.0f} s)", "12 x"
    yield "memory, 400 candidates", f"{runs[1].megabytes:.0f} MB", "100 MB"


def slow_agents(project: Project) -> Iterator[Row]:
    """A cap on task runs, however large, keeps gate 1 from running ahead."""
    flags = "optimize --model openai:agent --iterations 2 --candidates 3 --no-web --no-docker"
    took = []
    for cap in ["", "--max-task-runs 1000000"]:
        with serve(seconds=0.5, thinking=3) as url:
            project.lay_out(url, tasks=40)
            took.append(project.run(f"{flags} --no-cuts {cap}").seconds)
    yield (
        "a search with slow agents",
        f"{took[0]:.1f} s, {took[0] / took[1]:.2f} x one that waits",
        "",
    )


def start_up(project: Project) -> Iterator[Row]:
    median = statistics.median(project.run("--help").seconds for _ in range(30))
    yield "--help", f"{median * 1000:.1f} ms", "20 ms"


def embedded(project: Project, ollama: str) -> Iterator[Row]:
    flags = "eval plain --domain handbook --split test --no-cache --json"
    ours, theirs = (project.run(flags + it) for it in ["", f" --fixed-model ollama:{ollama}"])
    scores = [json.loads(it.printed) for it in (ours, theirs)]
    yield (
        "the default domain, embedded",
        f"{ours.seconds:.0f} s, {ours.seconds / theirs.seconds:.2f} x Ollama",
        "1.25 x",
    )
    yield (
        "  scores",
        " and ".join(f"{it['score']:.3f} ± {it['score_error']:.3f}" for it in scores),
        "equal",
    )


def main() -> None:
    parts = [start_up, slow_model, images, instant_model, many_candidates, slow_agents]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(part.__name__ for part in parts))
    parser.add_argument("--binary", type=Path, default=Path("target/release/metaharness"))
    parser.add_argument("--ollama", metavar="MODEL", help="SmolLM2-360M-Instruct's name there")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(args.binary.resolve(), Path(scratch))
        tables = [it(project) for it in parts if not args.names or it.__name__ in args.names]
        tables += [embedded(project, args.ollama)] if args.ollama else []
        print(f"{'':42}{'measured':38}target")
        for table in tables:
            for name, measured, target in table:
                print(f"{name:42}{measured:38}{target}", flush=True)


if __name__ == "__main__":
    main()
