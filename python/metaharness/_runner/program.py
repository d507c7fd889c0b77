"""A harness in another language: a program started once to learn, and once for each task."""

from __future__ import annotations

import json
import random
import subprocess
from pathlib import Path
from typing import Any

VERSION = 1


class Program:
    def __init__(self, command: list[str], folder: Path, ctx: Any, knobs: dict[str, Any]) -> None:
        self.command = [str(folder / w) if (folder / w).is_file() else w for w in command]
        self.ctx = ctx
        self.hello = {"version": VERSION, "resources": str(ctx.resources), "knobs": knobs}

    def learn(self, examples: list[Any]) -> None:
        self.learned = self.step("learn", examples=examples)

    def solve(self, input: Any) -> Any:
        return self.step("solve", input=input, learned=self.learned, seed=random.getrandbits(32))

    def step(self, kind: str, **order: Any) -> Any:
        pipe = subprocess.PIPE
        child = subprocess.Popen(self.command, stdin=pipe, stdout=pipe)
        assert child.stdin is not None and child.stdout is not None
        stdin = child.stdin

        def send(kind: str, **fields: Any) -> None:
            stdin.write(json.dumps({"type": kind, **fields}).encode() + b"\n")
            stdin.flush()

        try:
            send("hello", **self.hello)
            send(kind, **order)
            for message in map(parse, child.stdout):
                if message["type"] == "answer":
                    return message.get("answer")
                if (reply := self.obey(message)) is not None:
                    send("reply", call=message.get("call"), **reply)
            raise RuntimeError(f"the program exited with status {child.wait()} before it answered")
        finally:
            child.kill()
            child.wait()

    def obey(self, message: dict[str, Any]) -> dict[str, Any] | None:
        if message["type"] == "call":
            try:
                return dict(self.ctx.chat(**message["request"], role=message.get("role")))
            except RuntimeError as error:
                return {"error": str(error)}
        if message["type"] == "act":
            try:
                return dict(self.ctx.act(**message["request"]))
            except OSError as error:
                return {"error": str(error)}
        if message["type"] == "knob":
            self.ctx.knob(message["name"], message["value"], message["choices"])
        elif message["type"] == "failed":
            raise RuntimeError(message.get("error"))
        else:
            self.ctx.log(message.get("value", message))
        return None


def parse(line: bytes) -> dict[str, Any]:
    """A line that is no message is something that the program printed."""
    try:
        message = json.loads(line)
    except ValueError:
        message = None
    if isinstance(message, dict) and "type" in message:
        return message
    return {"type": "log", "value": line.decode(errors="replace").rstrip()}
