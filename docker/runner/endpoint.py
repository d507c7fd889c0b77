"""An address at which OpenAI's clients reach the fixed model, in a sandbox with no network.

A connection to it is one end of a socket pair, served by a thread of the task that made it. So it
needs no loopback, and each call is charged to the right task.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import os
import socket
import sys
import threading
from typing import Any

from .context import Context

HOST, PORT = "127.0.0.1", 1
LOADED_LATE = ("openai.resources", "openai.types.responses", "anyio._backends._asyncio")


class Pipe(socket.socket):
    def setsockopt(self, *_: Any) -> None:
        """Clients set TCP's options, which a pair of sockets would refuse."""


def install(ctx: Context) -> None:
    os.environ["OPENAI_BASE_URL"] = f"http://{HOST}:{PORT}/v1"
    os.environ["OPENAI_API_KEY"] = "not-a-key"
    blocking, awaiting = socket.create_connection, asyncio.BaseEventLoop.create_connection

    def connect() -> socket.socket:
        from .openai_api import serve  # slow to load, and most harnesses never come here

        ours, theirs = socket.socketpair()
        threading.Thread(target=serve, args=(ours, ctx), daemon=True).start()
        return Pipe(fileno=theirs.detach())

    def create(address: Any, *rest: Any, **named: Any) -> socket.socket:
        return connect() if tuple(address) == (HOST, PORT) else blocking(address, *rest, **named)

    def create_in(loop: Any, factory: Any, host: Any = None, port: Any = None, **named: Any) -> Any:
        if (host, port) == (HOST, PORT):
            return awaiting(loop, factory, sock=connect())
        return awaiting(loop, factory, host, port, **named)

    socket.create_connection = create
    asyncio.BaseEventLoop.create_connection = create_in  # type: ignore[method-assign, assignment]


def warm() -> None:
    """The client loads much of itself at its first call. Before the fork, that is paid once."""
    if "openai" in sys.modules:
        for name in (*LOADED_LATE, f"{__package__}.openai_api"):
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
