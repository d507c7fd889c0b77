"""JSON lines over a pair of file descriptors."""

from __future__ import annotations

import base64
import json
import os
import threading
from pathlib import Path
from typing import Any

Message = dict[str, Any]

VERSION = 1
CHUNK = 1 << 16


def encode(message: Message) -> bytes:
    """Raise TypeError or ValueError on what JSON cannot hold, NaN included."""
    line = json.dumps(message, allow_nan=False, ensure_ascii=False, default=_plain)
    return line.encode("utf-8", errors="replace") + b"\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming = incoming
        self.outgoing = outgoing
        self._buffer = bytearray()
        self._scanned = 0
        self._writing = threading.Lock()

    def send(self, message: Message) -> None:
        self.write(encode(message))

    def write(self, line: bytes) -> None:
        with self._writing:
            rest = memoryview(line)
            while rest:
                rest = rest[os.write(self.outgoing, rest) :]

    def receive(self) -> Message | None:
        """Wait for a message. None means that the other side has gone."""
        while (line := self.take()) is None:
            if not self.fill():
                return None
        message: Message = json.loads(line)
        return message

    def fill(self) -> bool:
        """Read once, and say whether the other side is still there."""
        data = os.read(self.incoming, CHUNK)
        self._buffer += data
        return bool(data)

    def take(self) -> bytes | None:
        """The next whole line that has been read, if there is one."""
        end = self._buffer.find(b"\n", self._scanned) + 1
        self._scanned = 0 if end else len(self._buffer)
        line = bytes(self._buffer[:end])
        del self._buffer[:end]
        return line or None

    @property
    def backlog(self) -> bytearray:
        """What has been read and not yet taken."""
        return self._buffer


def take_streams() -> Channel:
    """Keep the real streams for the protocol. What other code prints goes to stderr."""
    host = Channel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return host


def receive_files(host: Channel, root: Path) -> Message | None:
    """Store the files that the host sends first, and return the message that follows them."""
    while (message := host.receive()) and message.get("type") in ("hello", "file"):
        if message["type"] == "file":
            path = root / message["path"]
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(base64.b64decode(message["data"]))
            if message["executable"]:
                path.chmod(0o755)
    return message
