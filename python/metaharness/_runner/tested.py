"""Loads an answer's code, and does with it what its judge asks from another sandbox."""

from __future__ import annotations

import os
import queue
import subprocess
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

from .bridge import OPEN, Operations, Peer
from .channel import Channel, Message, receive_files, take_streams

# A thread's own is too small for deep recursion.
STACK_BYTES = 16 << 20


def load(sources: list[str], name: str) -> dict[str, Any]:
    """Run the sources as one module, and return what it defines."""
    module = sys.modules[Path(name).stem] = ModuleType(Path(name).stem)
    module.__file__ = os.path.abspath(name)
    Path(name).write_text("\n".join(sources), encoding="utf-8")
    for source in sources:
        exec(compile(source, name, "exec", dont_inherit=True), vars(module))
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def load_callables(
    sources: list[str], name: str, wanted: list[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return its functions, classes and wanted constants, and its imports by their aliases."""
    names = load(sources, name)
    modules = {name: it.__name__ for name, it in names.items() if isinstance(it, ModuleType)}
    kept = {n: it for n, it in names.items() if callable(it) or n in wanted and n not in modules}
    return kept, modules


def run_script(
    source: str, name: str, arguments: list[str], given: bytes
) -> tuple[int, bytes, bytes]:
    Path(name).write_text(source, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, name, *arguments], input=given, capture_output=True, check=False
    )
    return done.returncode, done.stdout, done.stderr


class Caller:
    """One thread of the judge's. Each has a thread here, so a call that hangs holds up no other."""

    def __init__(self, host: Channel, name: str | None) -> None:
        self.host = host
        self.name = name
        self.inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()

    def send(self, message: Message) -> None:
        self.host.send({**message, "caller": self.name})

    def receive(self) -> Message:
        return self.inbox.get()


def main() -> None:
    host = take_streams()
    root = Path.cwd()
    first = receive_files(host, root) or {}
    (root / "problem").mkdir(exist_ok=True)
    os.chdir(root / "problem")
    sys.path[:0] = [str(root / "problem"), str(root / "packages")]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path[:2])

    main_caller = Caller(host, first.get("caller"))
    main_caller.inbox.put(first)
    callers, current = {main_caller.name: main_caller}, threading.local()
    operations: Operations = {"load": load, "load callables": load_callables, "run": run_script}
    peer = Peer(lambda: getattr(current, "caller", main_caller), OPEN | operations)

    def serve(caller: Caller) -> None:
        current.caller = caller
        peer.serve()

    def sort_orders() -> None:
        while order := host.receive():
            if (name := order.get("caller")) not in callers:
                threading.stack_size(STACK_BYTES)
                callers[name] = Caller(host, name)
                threading.Thread(target=serve, args=[callers[name]], daemon=True).start()
            callers[name].inbox.put(order)
        os._exit(0)

    threading.Thread(target=sort_orders, daemon=True).start()
    try:
        serve(main_caller)
    finally:
        os._exit(1)
