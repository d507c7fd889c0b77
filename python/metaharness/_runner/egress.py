"""An HTTP proxy that opens only a task's allowed hosts.

It has a container of its own, which is the only way out of the task's network.
"""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import socketserver
import threading

from .channel import CHUNK
from .proxying import FORBIDDEN, ProxyRequest

# As `src/containers/services.rs` gives it to each command.
PORT = 3128
CONNECT_SECONDS = 30


def is_allowed(host: str, rules: list[str]) -> bool:
    """A rule is a name, `*.` and a name, an address or a range of them."""

    def matches(rule: str) -> bool:
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(host) in ipaddress.ip_network(rule, strict=False)
        return host.endswith(rule[1:]) if rule.startswith("*.") else host == rule

    return any(matches(rule.lower()) for rule in rules)


class Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        client: socket.socket = self.request
        with contextlib.suppress(OSError, ValueError):
            request = ProxyRequest(client)
            if not is_allowed(request.address[0], os.environ["ALLOWED_HOSTS"].split()):
                return client.sendall(FORBIDDEN)
            with socket.create_connection(request.address, CONNECT_SECONDS) as server:
                server.settimeout(None)
                server.sendall(request.accept())
                threading.Thread(target=pump, args=(client, server), daemon=True).start()
                pump(server, client)


def pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(CHUNK):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def main() -> None:
    server = socketserver.ThreadingTCPServer(("", PORT), Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.read(0, 1)  # the input ends when the host goes
