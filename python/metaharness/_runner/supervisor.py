"""Receives a harness, has it learn, then forks it once for each task."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import random
import select
import signal
from pathlib import Path
from typing import Any

from . import harness, processes
from .channel import CHUNK, VERSION, Channel, Message, encode, receive_files, take_streams
from .context import Context
from .endpoint import Endpoint
from .program import Program
from .task import Task, enter_folder

SETUP = 0  # the task number of loading and learning
MAX_LINE_MB = 4
MAX_CALL_MB = 32  # it may hold images
CALLS = (b'{"type": "call"', b'{"type": "http"')
ENDINGS = (b'{"type": "answer"', b'{"type": "failed"')
LEARNING_IS_OVER = (
    "this address was for `learn`, and a call must belong to a task; "
    "call the model from `solve`, or from a process that it starts"
)


def main() -> None:
    host = take_streams()
    processes.adopt_orphans()
    supervisor = Supervisor(host, Path.cwd())
    if supervisor.set_up():
        supervisor.serve()
    os._exit(0)


class Supervisor:
    def __init__(self, host: Channel, root: Path) -> None:
        self.host = host
        self.root = root
        self.code = root / "harness"
        self.tasks: dict[int, Task] = {}
        self.harness: Any = None
        self.services: Any = None

    def set_up(self) -> bool:
        self.code.mkdir()
        (self.root / "resources").mkdir()
        message = receive_files(self.host, self.root)
        if message is None:
            return False
        # An app may keep a log or a database among its files.
        code = [] if message["app"] else self.code.rglob("*")
        for path in [*code, *(self.root / "resources").rglob("*")]:
            if path.is_file():
                path.chmod(path.stat().st_mode & 0o555)
        self.host.send({"type": "hello", "version": VERSION})
        enter_folder(self.root / "learn", self.code)
        random.seed(0)
        order = message
        self.host.write(harness.outcome(SETUP, self.code, lambda: self.load(order)))
        return self.harness is not None

    def load(self, order: Message) -> None:
        file = self.code / "knobs.json"
        knobs = json.loads(file.read_bytes()) if file.exists() and not order["app"] else {}
        self.ctx = Context(self.root / "resources", knobs)
        self.ctx.attach(self.host, SETUP)
        self.endpoint = Endpoint(self.ctx)
        self.endpoint.open()
        harness.use_packages(self.root / "packages")
        app, command = order["app"], order["command"]
        is_program = bool(command or app and app["command"])
        if app or order["services"]["hosts"]:
            from .services import Services  # most harnesses never come here

            self.services = Services(self.ctx, order["services"], has_proxy=is_program)
            self.services.open()
        loaded: Any
        if app:
            from .app import App

            loaded = App(app, self.code, self.ctx)
        elif command:
            loaded = Program(command, self.code, self.ctx, knobs)
        else:
            loaded = harness.load(self.code, self.ctx)
        if hasattr(loaded, "learn"):
            loaded.learn(order["examples"])
        if self.services:
            self.services.close()
        self.endpoint.close(LEARNING_IS_OVER, is_program)
        self.harness = loaded

    def serve(self) -> None:
        # What `learn` started, a server perhaps, is there for all the tasks.
        self.residents = processes.children()
        gc.freeze()  # or each task's collector would touch, and so copy, all that was learnt
        self.exits = os.pipe()
        for descriptor in self.exits:
            os.set_blocking(descriptor, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.exits[1], warn_on_full_buffer=False)
        while self.wait():
            while line := self.host.take():
                self.obey(json.loads(line))
            for task in list(self.tasks.values()):
                self.attend(task)
        for task in list(self.tasks.values()):
            self.end(task)

    def wait(self) -> bool:
        """Sleep until there is something to do, and say whether the host is still there."""
        poll = select.poll()
        for descriptor in (self.host.incoming, self.exits[0]):
            poll.register(descriptor, select.POLLIN)
        for task in self.tasks.values():
            poll.register(task.channel.incoming, select.POLLIN)
            poll.register(task.printed, select.POLLIN)
            if task.unsent:
                poll.register(task.channel.outgoing, select.POLLOUT)
        ready = dict(poll.poll())
        with contextlib.suppress(BlockingIOError):
            os.read(self.exits[0], CHUNK)
        return self.host.incoming not in ready or self.host.fill()

    def obey(self, message: Message) -> None:
        task = self.tasks.get(message["task"])
        if message["type"] == "solve":
            self.start(message)
        elif task and message["type"] == "reply":
            task.unsent += encode(message)
        elif task and message["type"] == "kill":
            self.end(task)

    def start(self, order: Message) -> None:
        task = Task(order["task"], self.root / f"task-{order['task']}")

        def solve(channel: Channel) -> bytes:
            self.ctx.attach(channel, task.number)
            self.endpoint.reopen_in_fork()
            if self.services:
                self.services.open()
            return harness.outcome(
                task.number, self.code, lambda: self.harness.solve(order["input"])
            )

        ours = [self.host.incoming, self.host.outgoing, *self.exits]
        ours += [descriptor for other in self.tasks.values() for descriptor in other.descriptors()]
        # If the fork fails, another task has used up the sandbox. Crashing is right: the
        # host then runs each task alone, and only the guilty one fails.
        task.start(self.code, order["seed"], ours, solve)
        self.tasks[task.number] = task

    def attend(self, task: Task) -> None:
        # Asked first: whatever it said before it exited is then sure to be read below.
        exited = task.has_exited()
        task.flush()
        task.listen()
        while line := task.channel.take():
            if len(line) > limit_of(line) << 20:
                break
            if line.startswith(ENDINGS):
                return self.end(task, line)
            self.host.write(line)
        unsent = line or task.channel.backlog
        if len(unsent) > (limit := limit_of(unsent)) << 20:
            too_long = f"it sent an answer, prompt or log of over {limit} MB"
            self.end(task, harness.failed(task.number, "bad_output", too_long))
        elif exited:
            self.end(task)

    def end(self, task: Task, ending: bytes | None = None) -> None:
        del self.tasks[task.number]
        status = task.kill()
        processes.kill_strays(self.residents | {other.pid for other in self.tasks.values()})
        task.listen()
        task.close()
        if task.output:
            text = task.output.decode(errors="replace")
            self.host.send({"type": "output", "task": task.number, "text": text})
        ending = ending or harness.failed(task.number, "crash", processes.describe(status))
        self.host.write(encode({"type": "load", "task": task.number, **task.load()}) + ending)


def limit_of(line: bytes | bytearray) -> int:
    return MAX_CALL_MB if line.startswith(CALLS) else MAX_LINE_MB
