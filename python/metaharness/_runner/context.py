"""The `ctx` that a harness is given."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .calls import Json, ModelCalls, ModelError
from .channel import Channel, Message


class Context(ModelCalls):
    def __init__(self, resources: Path, knobs: dict[str, Any]) -> None:
        self.resources = resources
        self._knobs = knobs
        self._declared: set[str] = set()

    def attach(self, channel: Channel, task: int) -> None:
        """Speak for `task` from now on. A forked task calls this, and gets locks of its own."""
        self._channel = channel
        self._task = task
        self._calls = itertools.count()
        self._replies: dict[int, Message] = {}
        self._arrived = threading.Condition()
        self._listening = False

    def exec(
        self, command: str, timeout: float | None = None, unprivileged: bool = False
    ) -> dict[str, Any]:
        """Run bash in the task's container. Return its `output`, `status` and `timed_out`."""
        return self.act("exec", command=command, timeout=timeout, unprivileged=unprivileged)

    def read(self, path: str | Path) -> str:
        """Return the text of a file in the task's container, or raise OSError."""
        return str(self.act("read", path=str(path))["text"])

    def write(self, path: str | Path, text: str) -> None:
        """Write a file in the task's container, and its folders, or raise OSError."""
        self.act("write", path=str(path), text=text)

    def browse(self, *steps: dict[str, Any]) -> dict[str, Any]:
        """Use a page in a browser. Return its `text`, and the `failure` of a step, if any."""
        return self.act("browse", steps=steps)

    def progress(self, text: str) -> None:
        """Tell whoever is waiting for this task. It goes into the trace too."""
        self.log({"progress": str(text)})

    def act(self, action: str, **fields: Any) -> dict[str, Any]:
        return unless_refused(self._ask("act", request={"action": action, **fields}), OSError)

    def service(self, action: str, **fields: Any) -> dict[str, Any]:
        return unless_refused(self._ask("service", request={"action": action, **fields}), OSError)

    def log(self, value: Any) -> None:
        """Add `value` to this task's trace."""
        try:
            self._send("log", value=value)
        except (TypeError, ValueError):
            self._send("log", value=repr(value))

    def knob(self, name: str, default: Any, choices: Sequence[Any]) -> Any:
        """Declare a setting that the tuner may vary, and return its value."""
        value = self._knobs.get(name, default)
        if name not in self._declared:
            self._declared.add(name)
            self._send("knob", name=str(name), value=value, choices=list(choices))
        return value

    def _call(self, request: Json, role: str | None) -> Json:
        return unless_refused(self._ask("call", request=request, role=role), ModelError)

    def _http(self, request: Json) -> Json:
        return self._ask("http", request=request)

    def _file(self, url: str) -> str:
        return str(unless_refused(self._ask("file", url=url), OSError)["url"])

    def _ask(self, kind: str, **fields: Any) -> Json:
        call = next(self._calls)
        self._send(kind, call=call, **fields)
        reply = self._await(call)
        return {key: value for key, value in reply.items() if key not in ("type", "task", "call")}

    def _send(self, kind: str, **fields: Any) -> None:
        self._channel.send({"type": kind, "task": self._task, **fields})

    def _await(self, call: int) -> Message:
        """One waiting thread at a time listens for all. No thread is left over to upset a fork."""
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: call in self._replies or not self._listening)
                if call in self._replies:
                    return self._replies.pop(call)
                self._listening = True
            try:
                reply = self._channel.receive()
                if reply is None:
                    os._exit(0)
                self._replies[reply["call"]] = reply
            finally:
                with self._arrived:
                    self._listening = False
                    self._arrived.notify_all()


def unless_refused(reply: Json, refusal: type[Exception]) -> Json:
    if "error" in reply:
        raise refusal(reply["error"])
    return reply
