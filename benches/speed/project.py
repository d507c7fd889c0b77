"""A scratch domain, and the binary timed in it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

DOMAIN = """seeds = ["seed.py"]
[tasks]
search = "search.jsonl"
validation = "validation.jsonl"
test = "test.jsonl"
[evaluator]
scorer = "exact"
[model]
name = "openai:fixed"
concurrency = {concurrency}
[sandbox]
kind = "docker"
processes = 512
"""
SEED = """class Harness:
    def __init__(self, ctx):
        self.ctx = ctx
        self.variant = ctx.knob("variant", 0, range(500))

    def solve(self, text):
        self.ctx.log("x" * {padding})
        return self.ctx.llm(f"{{self.variant}} {{text}}")
"""
HTTP_SEED = """import http.client, json, os

class Harness:
    def __init__(self, ctx):
        pass

    def solve(self, text):
        connection = http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
        body = json.dumps({"model": "fixed", "messages": [{"role": "user", "content": text}]})
        key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        connection.request("POST", "/v1/chat/completions", body, key)
        return json.load(connection.getresponse())["choices"][0]["message"]["content"]
"""
IMAGE_SEED = """class Harness:
    def __init__(self, ctx):
        self.ctx = ctx

    def solve(self, image):
        return self.ctx.llm([image, "What is this?"])
"""


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float  # of the process and its children
    megabytes: float
    printed: str


@dataclass
class Project:
    binary: Path
    scratch: Path
    url: str = ""

    def lay_out(self, url: str, tasks: int, concurrency: int = 8, padding: int = 0) -> None:
        """Afresh, so that nothing comes from a cache."""
        self.url = url
        shutil.rmtree(self.scratch)
        self.scratch.mkdir()
        (self.scratch / "metaharness.toml").write_text(DOMAIN.format(concurrency=concurrency))
        (self.scratch / "seed.py").write_text(SEED.format(padding=padding))
        for split in ("search", "validation", "test"):
            count = tasks if split == "search" else min(tasks, 20)
            rows = (json.dumps({"input": f"{split} {n}", "expected": "ok"}) for n in range(count))
            (self.scratch / f"{split}.jsonl").write_text("\n".join(rows))

    def with_images(self, size: int) -> None:
        """Makes each task's input an image of its own."""
        domain = self.scratch / "metaharness.toml"
        domain.write_text(domain.read_text().replace("[tasks]", '[tasks]\nfiles = "input"'))
        (self.scratch / "seed.py").write_text(IMAGE_SEED)
        for split in self.scratch.glob("*.jsonl"):
            for row in split.read_text().splitlines():
                image = b"\x89PNG\r\n\x1a\n" + os.urandom(size)
                (self.scratch / json.loads(row)["input"]).write_bytes(image)

    def run(self, line: str) -> Timing:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            variables = {**os.environ, "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "none"}
            began = time.perf_counter()
            process = subprocess.Popen(
                [self.binary, *line.split()],
                cwd=self.scratch,
                env=variables,
                stdout=out,
                stderr=err,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            out.seek(0)
            err.seek(0)
            if status:
                raise SystemExit(f"`{line}` failed:\n{err.read()}")
            cpu_seconds = usage.ru_utime + usage.ru_stime
            return Timing(seconds, cpu_seconds, usage.ru_maxrss / 1024, out.read())
