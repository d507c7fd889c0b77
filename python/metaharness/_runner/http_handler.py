"""One HTTP exchange with an SDK."""

from __future__ import annotations

import contextlib
import json
import socket
from http.server import BaseHTTPRequestHandler
from typing import Any

from .calls import Json
from .endpoint import Endpoint

# The protocol's limit on a line leaves room for this much, once it is quoted.
MAX_BODY = 30 << 20


def handle(connection: socket.socket, endpoint: Endpoint) -> None:
    with connection, contextlib.suppress(ConnectionError):
        Handler(connection, ("", 0), endpoint)  # type: ignore[arg-type]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Any

    def do_POST(self) -> None:
        try:
            result = self.result(self.server, self.body())
        except ValueError as error:
            result = {"error": str(error)}
        except OSError as error:  # an export's provider is down
            result = {"status": 502, "error": str(error)}
        if "error" in result:
            # Both OpenAI's clients and Anthropic's find the message here.
            error_body = {"type": "invalid_request_error", "message": result["error"]}
            result["body"] = json.dumps({"type": "error", "error": error_body})
        body = result["body"].encode()
        self.send_response(result.get("status", 400))
        self.send_header("Content-Type", result.get("content_type", "application/json"))
        self.send_header("Content-Length", str(len(body)))
        # What could pass has been retried already.
        self.send_header("x-should-retry", "false")
        # Or a task would inherit a connection that `learn` opened.
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def result(self, endpoint: Endpoint, body: bytes) -> Json:
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not {bearer, self.headers.get("x-api-key")}.intersection(endpoint.keys):
            advice = "take it from OPENAI_API_KEY or ANTHROPIC_API_KEY"
            return {"status": 401, "error": f"that is not this task's key; {advice}"}
        if endpoint.closed:
            return {"error": endpoint.closed}
        betas = ",".join(self.headers.get_all("anthropic-beta", [])) or None
        request = {"method": self.command, "path": self.path, "betas": betas}
        return endpoint.ctx.http({**request, "body": body.decode(errors="replace")})

    def body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.read(int(self.headers.get("Content-Length", 0)), MAX_BODY)
        body = bytearray()
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            body += self.read(size, MAX_BODY - len(body))
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(f"a request may take {MAX_BODY >> 20} MB")
        return self.rfile.read(size)

    def log_message(self, *_: Any) -> None:
        pass
