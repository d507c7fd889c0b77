"""Leads a harness's connections to the services that it may reach, through the host.

This is a convenience and no guard: the sandbox has no network, and the host opens only what
`sandbox.allow_hosts` lists. Each task listens for its own connections, so that they are traced as
its own. Three ways lead to those listeners: a loopback address is bound as it stands, Python's
sockets are redirected, and other programs are given a proxy.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import ipaddress
import os
import socket
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from .calls import Json
from .channel import CHUNK
from .context import Context
from .endpoint import HOST
from .proxying import FORBIDDEN, ProxyRequest

Address = tuple[str, int]

LOOPBACK_NAMES = ("localhost", "::1")


class Services:
    def __init__(self, ctx: Context, order: Json, has_proxy: bool) -> None:
        self.ctx = ctx
        self.allowed = {address_of(name): name for name in order["hosts"]}
        # With no sandbox, a loopback address is the service's own.
        self.is_isolated: bool = order["is_isolated"]
        self.has_proxy = has_proxy and self.is_isolated
        # A name resolves to a loopback address that stands for it.
        names = sorted({host for host, _ in self.allowed if not is_numeric(host)})
        self.stand_ins = {name: f"127.0.1.{place}" for place, name in enumerate(names, 1)}
        self.routes: dict[Address, Address] = {}
        self.listeners: list[socket.socket] = []
        self.tunnels: list[Tunnel] = []
        self.refused: set[Address] = set()
        self.redirect_sockets()

    def open(self) -> None:
        """Listen for this process and its children."""
        for (host, port), name in self.allowed.items():
            serve = functools.partial(self.tunnel, name=name)
            own = self.listen((HOST, 0), serve)
            self.routes[host, port] = self.routes[self.stand_ins.get(host, host), port] = own
            if self.is_isolated and host.startswith("127."):
                with contextlib.suppress(PermissionError):  # a port under 1024
                    self.listen((host, port), serve)
        with contextlib.suppress(OSError):  # no loopback
            if self.has_proxy:
                proxy = "http://{}:{}".format(*self.listen((HOST, 0), self.proxy))
                os.environ.update(dict.fromkeys(("http_proxy", "HTTP_PROXY"), proxy))
                os.environ.update(dict.fromkeys(("https_proxy", "HTTPS_PROXY"), proxy))
                os.environ["NODE_USE_ENV_PROXY"] = "1"

    def close(self) -> None:
        """Before the fork: a connection would be every task's, and its threads none's."""
        for listener in self.listeners:
            hang_up(listener)
            listener.close()
        for tunnel in self.tunnels:
            tunnel.close()
        self.listeners, self.tunnels, self.refused = [], [], set()

    def listen(self, address: Address, serve: Callable[[socket.socket], None]) -> Address:
        listener = socket.create_server(address)
        listener.setblocking(True)  # whatever default timeout a harness has set
        self.listeners.append(listener)

        def accept() -> None:
            with contextlib.suppress(OSError):
                while True:
                    connection = listener.accept()[0]
                    connection.setblocking(True)
                    serve(connection)

        threading.Thread(target=accept, daemon=True).start()
        return address[0], listener.getsockname()[1]

    def tunnel(self, connection: socket.socket, name: str, first: bytes = b"") -> None:
        self.tunnels.append(Tunnel(self.ctx, connection, name, first))

    def proxy(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError):
            request = ProxyRequest(connection)
            address = address_of(request.target)
            if address in self.allowed:
                return self.tunnel(connection, self.allowed[address], request.accept())
            self.refuse(address)
            connection.sendall(FORBIDDEN)
        connection.close()

    def refuse(self, address: Address) -> None:
        if self.is_isolated and address not in self.refused:
            self.refused.add(address)
            self.ctx.log({"refused": "{}:{} is not in sandbox.allow_hosts".format(*address)})

    def redirect_sockets(self) -> None:
        look_up, connect = socket.getaddrinfo, socket.socket.connect

        def getaddrinfo(host: Any, port: Any, *rest: Any, **named: Any) -> Any:
            name = normal(host)
            if name in self.stand_ins or any(name == allowed for allowed, _ in self.allowed):
                host = self.stand_ins.get(name, name)
            try:
                return look_up(host, port, *rest, **named)
            except socket.gaierror:
                self.refuse((name, port))
                raise

        def redirected(sock: socket.socket, address: Any) -> None:
            if not isinstance(address, tuple):
                return connect(sock, address)
            wanted = normal(address[0]), address[1]
            try:
                connect(sock, self.routes.get(wanted, address))
            except BlockingIOError:
                raise
            except OSError:
                named = {stand_in: name for name, stand_in in self.stand_ins.items()}
                self.refuse((named.get(wanted[0], wanted[0]), wanted[1]))
                raise

        socket.getaddrinfo = getaddrinfo
        socket.socket.connect = redirected  # type: ignore[method-assign, assignment]


class Tunnel:
    """Carries one connection's bytes to the host and back."""

    def __init__(self, ctx: Context, connection: socket.socket, name: str, first: bytes) -> None:
        self.ctx, self.connection = ctx, connection
        self.number: int | None = None
        self.is_open = threading.Event()
        self.thread = threading.Thread(target=self.run, args=(name, first), daemon=True)
        self.thread.start()

    def run(self, name: str, first: bytes) -> None:
        with self.connection, contextlib.suppress(OSError):
            try:
                self.number = self.ctx.service("open", address=name)["connection"]
            finally:
                self.is_open.set()
            sender = threading.Thread(target=self.send, args=(first,), daemon=True)
            sender.start()
            with contextlib.suppress(OSError):
                while data := base64.b64decode(self.ask("read")["data"]):
                    self.connection.sendall(data)
            hang_up(self.connection)
            sender.join()
            self.ask("close")

    def send(self, first: bytes) -> None:
        with contextlib.suppress(OSError):
            data = first or self.connection.recv(CHUNK)
            while data:
                self.ask("write", data=base64.b64encode(data).decode())
                data = self.connection.recv(CHUNK)
        with contextlib.suppress(OSError):
            self.ask("write", data="")

    def close(self) -> None:
        self.is_open.wait()
        hang_up(self.connection)
        with contextlib.suppress(OSError):
            self.ask("close")
        self.thread.join()

    def ask(self, action: str, **fields: Any) -> Json:
        return self.ctx.service(action, connection=self.number, **fields)


def hang_up(sock: socket.socket) -> None:
    """Unlike closing, this wakes a thread that waits on it."""
    with contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def address_of(written: str) -> Address:
    url = urlsplit(written if "://" in written else f"//{written}")
    return normal(url.hostname), url.port or 80


def normal(host: str | bytes | None) -> str:
    name = (host.decode() if isinstance(host, bytes) else host or "").lower()
    return HOST if name in LOOPBACK_NAMES else name


def is_numeric(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False
