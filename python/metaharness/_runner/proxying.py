"""The opening of a connection to an HTTP proxy."""

from __future__ import annotations

import socket
from urllib.parse import urlsplit

from .channel import CHUNK

FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"


class ProxyRequest:
    def __init__(self, connection: socket.socket) -> None:
        """Read the request's head, or raise ValueError."""
        self.connection, received = connection, b""
        while b"\r\n\r\n" not in received and (more := connection.recv(CHUNK)):
            received += more
            if len(received.partition(b"\r\n\r\n")[0]) > CHUNK:
                raise ValueError("the request's head is too long")
        head, _, self.body = received.partition(b"\r\n\r\n")
        line, *self.headers = head.decode("latin-1").split("\r\n")
        self.method, self.target, self.version = line.split()
        self.url = urlsplit(self.target if "://" in self.target else f"//{self.target}")
        self.address = (self.url.hostname or "", self.url.port or 80)

    def accept(self) -> bytes:
        """Return what is to be sent first to the server that it names."""
        if self.method == "CONNECT":
            self.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return self.body
        path = self.url._replace(scheme="", netloc="").geturl() or "/"
        kept = [it for it in self.headers if not it.lower().startswith(("proxy-", "connection"))]
        # Its next request may be for another host.
        lines = [f"{self.method} {path} {self.version}", *kept, "Connection: close", "", ""]
        return "\r\n".join(lines).encode("latin-1") + self.body
