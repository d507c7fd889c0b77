"""Run a harness in this process, where pytest and a debugger can see into it.

    from metaharness import testing

    def test_a_refund_goes_to_billing():
        ctx = testing.Context(replies=["Billing."])
        harness = testing.load("seeds/first", ctx)
        assert harness.solve("I want a refund") == "billing"
        assert "refund" in ctx.calls[0]["messages"][-1]["content"]

There is no sandbox here, so load only code that you have read.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _command
from ._data import StrPath
from ._errors import InputError
from ._runner import context
from ._runner.calls import Json
from ._runner.channel import encode

__all__ = ["Context", "load"]

Reply = str | Mapping[str, Any] | Exception
Replies = str | Iterable[Reply] | Callable[[list[Json]], Reply]


class Context(context.Context):
    """The `ctx` of a sandbox, with replies of your own or with the domain's real models.

    Args:
        replies: A text for every call, a list with one for each, or a function of the messages.
            A reply may also be a whole assistant message, or an exception to raise.
        model: With no `replies`, the model to call. By default, the domain's.
        domain: A `metaharness.toml` or its folder. By default, the one in this folder.
        knobs: Values in place of the knobs' defaults.
        resources: The folder that `ctx.resources` names.
    """

    def __init__(
        self,
        replies: Replies | None = None,
        *,
        model: str | None = None,
        domain: StrPath | None = None,
        knobs: Mapping[str, Any] | None = None,
        resources: StrPath = ".",
    ) -> None:
        if replies is not None and (model or domain):
            raise InputError("give either `replies`, or a `model` or `domain` to call")
        super().__init__(Path(resources).absolute(), dict(knobs or {}))
        self.calls: list[Json] = []
        """Each request of `ctx.llm` and `ctx.chat`: its `messages`, `max_tokens` and so on."""
        self.logs: list[Any] = []
        """Each value that was passed to `ctx.log`."""
        self._model = _RealModels(model, domain) if replies is None else _Script(replies)

    def close(self) -> None:
        """End the process that calls the real models. It also ends with this one."""
        self._model.close()

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _ask(self, kind: str, **fields: Any) -> Json:
        if kind not in ("call", "http"):
            return {"error": "a test has no task's container; replace this method of ctx"}
        message = json.loads(encode({"type": kind, "call": 0, **fields}))
        if kind == "call":
            self.calls.append(message["request"])
        return self._model.answer(message)

    def _send(self, kind: str, **fields: Any) -> None:
        if kind == "log":
            self.logs.append(fields["value"])


def load(harness: StrPath, ctx: Context, examples: Sequence[Mapping[str, Any]] = ()) -> Any:
    """Import a harness's folder or file, and return its `Harness` once it has learnt `examples`.

    Each example is `{"input": ..., "expected": ...}`.
    """
    path = Path(harness).resolve()
    file = path / "harness.py" if path.is_dir() else path
    spec = importlib.util.spec_from_file_location("harness", file)
    if not (file.is_file() and spec and spec.loader):
        raise InputError(f"there is no harness at {file}")
    if path.is_dir() and (knobs := path / "knobs.json").exists():
        ctx._knobs = {**json.loads(knobs.read_bytes()), **ctx._knobs}
    # Two harnesses often have modules of the same name.
    for name in _loaded & {"harness", *(entry.stem for entry in file.parent.iterdir())}:
        sys.modules.pop(name, None)
    before = set(sys.modules)
    sys.path.insert(0, str(file.parent))
    sys.modules["harness"] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        _loaded.update(set(sys.modules) - before)
    loaded = module.Harness(ctx)
    if hasattr(loaded, "learn"):
        loaded.learn([dict(example) for example in examples])
    return loaded


_loaded: set[str] = set()


class _Script:
    def __init__(self, replies: Replies) -> None:
        self._replies = replies if callable(replies) or isinstance(replies, str) else iter(replies)

    def answer(self, call: Json) -> Json:
        if call["type"] != "call":
            return {
                "error": "`replies` answers only llm and chat; replace ctx.embed, or use a model"
            }
        reply = self._next(call["request"]["messages"])
        if isinstance(reply, Exception):
            raise reply
        said = {"content": reply} if isinstance(reply, str) else reply
        return {
            "text": said.get("content") or "",
            "message": {"role": "assistant", "content": "", **said},
            "finish_reason": "tool_calls" if said.get("tool_calls") else "stop",
            "tokens": {"input": 0, "output": 0, "thinking": 0},
        }

    def _next(self, messages: list[Json]) -> Reply:
        if isinstance(self._replies, str):
            return self._replies
        reply = self._replies(messages) if callable(self._replies) else next(self._replies, None)
        if reply is None:
            raise AssertionError(f"no reply is left for this call: {messages[-1]}")
        return reply

    def close(self) -> None:
        pass


class _RealModels:
    """`metaharness calls`, which is started by the first call, and takes one at a time."""

    def __init__(self, model: str | None, domain: StrPath | None) -> None:
        self._words = ["calls", *_command.flags({"fixed_model": model, "domain": domain})]
        self._project = Path.cwd()
        self._process: subprocess.Popen[str] | None = None
        self._turn = threading.Lock()

    def answer(self, call: Json) -> Json:
        with self._turn:
            process = self._process or self._start()
            assert process.stdin and process.stdout
            try:
                print(json.dumps(call), file=process.stdin, flush=True)
                return dict(json.loads(process.stdout.readline()))
            except (BrokenPipeError, ValueError):
                self._listener.join()
                status = process.wait()
                self.close()
                raise self._outcome.error(status) from None
            except BaseException:  # its reply would be taken for the next call's
                self.close()
                raise

    def _start(self) -> subprocess.Popen[str]:
        self._process = process = _command.start(self._words, self._project)
        self._outcome = outcome = _command.Outcome()

        def listen() -> None:
            for event in _command.read_events(process.stderr):
                outcome.hear(event)

        self._listener = threading.Thread(target=listen, daemon=True)
        self._listener.start()
        return process

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            self._listener.join()
            with contextlib.suppress(BrokenPipeError), process:
                pass
