"""The address at which any SDK reaches the models, in a sandbox with no network.

Each task listens on a loopback port of its own and has a key of its own, so that each call is
charged to the task that made it. Both are given in the variables that the SDKs read.
"""

from __future__ import annotations

import _thread
import contextlib
import importlib
import os
import socket
import sys
import threading  # noqa: F401 (it takes the thread that first imports it for the main one)
from typing import Any

from .calls import ModelCalls

HOST = "127.0.0.1"
BACKLOG = 1024
NO_PORT = 1
REHEARSALS = 10

# Clients load these at their first call. Before the fork, that is paid once.
LOADED_LATE = {
    "openai": ("openai.resources", "openai.types.responses", "anyio._backends._asyncio"),
    "anthropic": ("anthropic.resources", "anyio._backends._asyncio"),
}


class Endpoint:
    def __init__(self, ctx: ModelCalls, port: int = 0, key: str | None = None) -> None:
        self.ctx = ctx
        self.keys = [key or os.urandom(16).hex()]
        # Why no request is taken any more.
        self.closed: str | None = None
        self.listener: socket.socket | None
        try:
            self.listener = listen(port)
            self.port: int = self.listener.getsockname()[1]
        except OSError:
            self.listener, self.port = None, NO_PORT

    def open(self) -> None:
        """Start to serve, and point the SDKs of this process and its children here."""
        if self.listener:
            # `threading` would wait for it to start, which costs each task a millisecond.
            _thread.start_new_thread(self.serve, ())
        else:
            self.serve_without_loopback()
        for sdk, path in (("OPENAI", "/v1"), ("ANTHROPIC", "")):
            address = f"http://{HOST}:{self.port}{path}"
            os.environ[f"{sdk}_BASE_URL"] = os.environ[f"{sdk}_API_BASE"] = address
            os.environ[f"{sdk}_API_KEY"] = self.keys[0]
        for name in ("no_proxy", "NO_PROXY"):
            os.environ[name] = ",".join(filter(None, [os.getenv(name), HOST]))

    def serve(self) -> None:
        while self.listener:
            with contextlib.suppress(ConnectionError):
                self.answer(self.listener.accept()[0])

    def answer(self, connection: socket.socket) -> None:
        from .http_handler import handle  # slow to load, and most harnesses never come here

        _thread.start_new_thread(handle, (connection, self))

    def close(self, why: str, is_program: bool) -> None:
        """Refuse all from now on, and do before the fork what each task's first call would do."""
        self.closed = why
        for client in LOADED_LATE.keys() & sys.modules.keys():
            for name in LOADED_LATE[client]:
                with contextlib.suppress(ImportError):
                    importlib.import_module(name)
        if is_program or "http.client" in sys.modules:
            from http.client import HTTPConnection

            for _ in range(REHEARSALS):
                with contextlib.closing(HTTPConnection(HOST, self.port)) as connection:
                    connection.request("POST", "/", "{}", {"x-api-key": self.keys[0]})
                    connection.getresponse().read()

    def reopen_in_fork(self) -> None:
        """A client that `learn` made has this address and key, so those lead to the task's too."""
        self.closed = None
        if not self.listener:
            return
        self.listener.close()
        own = Endpoint(self.ctx)
        own.keys += self.keys
        own.open()
        connect, old, new = socket.socket.connect, (HOST, self.port), (HOST, own.port)

        def redirect(sock: socket.socket, address: Any) -> None:
            connect(sock, new if address == old else address)

        socket.socket.connect = redirect  # type: ignore[method-assign, assignment]

    def serve_without_loopback(self) -> None:
        """Python's own clients can still be handed one end of a pair of sockets."""
        import asyncio

        blocking, awaiting = socket.create_connection, asyncio.BaseEventLoop.create_connection

        def connect() -> socket.socket:
            ours, theirs = socket.socketpair()
            self.answer(ours)
            return PairedSocket(fileno=theirs.detach())

        def create(address: Any, *rest: Any, **named: Any) -> socket.socket:
            is_ours = tuple(address) == (HOST, NO_PORT)
            return connect() if is_ours else blocking(address, *rest, **named)

        def create_in(
            loop: Any, factory: Any, host: Any = None, port: Any = None, **named: Any
        ) -> Any:
            if (host, port) == (HOST, NO_PORT):
                return awaiting(loop, factory, sock=connect())
            return awaiting(loop, factory, host, port, **named)

        socket.create_connection = create
        asyncio.BaseEventLoop.create_connection = create_in  # type: ignore[method-assign, assignment]


class PairedSocket(socket.socket):
    def setsockopt(self, *_: Any) -> None:
        """Clients set TCP's options, which a pair of sockets would refuse."""


def listen(port: int) -> socket.socket:
    listener = socket.create_server((HOST, port), backlog=BACKLOG)
    listener.setblocking(True)  # whatever default timeout a harness has set
    return listener
