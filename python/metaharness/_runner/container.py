"""Serves the models' endpoint inside a task's container, for the programs that run there."""

from __future__ import annotations

from pathlib import Path

from .channel import VERSION, take_streams
from .context import Context
from .endpoint import Endpoint

# As `src/containers/container.rs` gives them to each command.
PORT, KEY = 47115, "metaharness"


def main() -> None:
    host = take_streams()
    host.receive()
    ctx = Context(Path(), {})
    ctx.attach(host, 0)
    endpoint = Endpoint(ctx, PORT, KEY)
    host.send({"type": "hello", "version": VERSION})
    endpoint.serve()
