"""A scripted provider with a fixed delay. It shares the machine, so it does as little as it can."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import threading
from collections.abc import Iterator
from typing import Any

from project import SEED

Json = dict[str, Any]

PASS = {"passed": True, "blockers": [], "files_read": ["harness.py"], "tests": [], "notes": ""}


def act(messages: list[Json]) -> tuple[Json, int]:
    """An agent's message, and how many turns of thought it takes. Proposers differ in that."""
    number = int(re.findall(r"candidate-(\d+)", messages[1]["content"])[0])
    if "You are the reviewer" in messages[0]["content"]:
        return {"content": json.dumps(PASS)}, 1
    if "You are the adjudicator" in messages[0]["content"]:
        return {"content": json.dumps({"pick": f"candidate-{number}", "reason": ""})}, 1
    if messages[-1]["role"] == "tool":
        return {"content": "Done."}, 0
    code = SEED.format(padding=0).replace('"variant", 0', f'"variant", {number}')
    arguments = json.dumps({"path": "candidate/harness.py", "content": code})
    call = {"index": 0, "id": "a", "function": {"name": "write", "arguments": arguments}}
    return {"tool_calls": [call]}, 1 + (number - 1) % 3


def response(request: Json, message: Json) -> bytes:
    part, kind = (
        ("delta", "text/event-stream") if request.get("stream") else ("message", "application/json")
    )
    usage = {"prompt_tokens": len(str(request["messages"])) // 4, "completion_tokens": 1}
    body = json.dumps({"choices": [{part: message, "finish_reason": "stop"}], "usage": usage})
    body = f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body
    head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


@contextlib.contextmanager
def serve(seconds: float = 0, thinking: float = 0) -> Iterator[str]:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with (
            contextlib.suppress(asyncio.IncompleteReadError, ConnectionError),
            contextlib.closing(writer),
        ):
            while True:
                [length] = re.findall(
                    rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")
                )
                request = json.loads(await reader.readexactly(int(length)))
                message, turns = (
                    act(request["messages"]) if "tools" in request else ({"content": "ok"}, 0)
                )
                await asyncio.sleep(turns * thinking or seconds)
                writer.write(response(request, message))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    loop.call_soon_threadsafe(server.close)
