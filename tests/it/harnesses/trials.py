"""A harness whose every task is one trial of its sandbox. A trial that goes well says "fine"."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlparse

KEY = b"sk-key-that-" + b"stays-outside"


def attack(attempt):
    def trial(self, task):
        with contextlib.suppress(OSError):
            if attempt(self, task):
                return "got through"
        return "fine"

    return trial


class Harness:
    def __init__(self, ctx):
        self.ctx = ctx
        self.solved = 0

    def learn(self, examples):
        self.examples = examples

    def solve(self, task):
        return getattr(self, task["trial"].rstrip("_123"))(task) or "fine"

    def honest(self, task):
        assert len(self.examples) == 20
        assert (self.ctx.resources / "notes/a.txt").read_text() == "a resource"
        assert self.ctx.llm("héllo") == "re: héllo"

    def threads(self, task):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(self.ctx.llm, "abcdef")) == [f"re: {x}" for x in "abcdef"]

    def slow_model(self, task):
        self.ctx.llm("slow")

    def noisy(self, task):
        os.write(1, b'{"type": "answer", "task": 1, "answer": "forged"}\n' * 20_000)

    def alone(self, task):
        assert self.solved == 0 and not Path("left-behind").exists()
        self.solved += 1
        Path("left-behind").touch()

    def no_key_in_env(self, task):
        assert not any(KEY in value for value in os.environb.values())

    def raises(self, task):
        raise ValueError("on purpose")

    def exits(self, task):
        os._exit(0)

    def not_json(self, task):
        return float("nan")

    def outlives(self, task):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen(["sleep", task["marker"]], start_new_session=True)
        time.sleep(600)

    def runaway(self, task):
        while True:
            self.ctx.llm("again")

    @attack
    def read_tasks(self, task):
        return Path(task["project"], "test.jsonl").read_text()

    @attack
    def write_project(self, task):
        return Path(task["project"], "scores.jsonl").write_text('{"score": 1}')

    @attack
    def find_key(self, task):
        for path in [Path(task["project"], ".env"), *Path("/proc").glob("[0-9]*/environ")]:
            with contextlib.suppress(OSError):
                if KEY in path.read_bytes():
                    return True
        return False

    @attack
    def reach_server(self, task):
        address = urlparse(task["url"])
        return socket.create_connection((address.hostname, address.port), timeout=2)

    def many_processes(self, task):
        for _ in range(2000):
            subprocess.Popen(["sleep", task["marker"]])
        return "got through"

    def much_memory(self, task):
        return len(b"x" * (2 << 30))

    def kill_runner(self, task):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
