"""OpenAI's chat completions and responses, answered by `ctx.chat`."""

from __future__ import annotations

import json
import socket
from http.server import BaseHTTPRequestHandler
from typing import Any

from .context import Context, ModelError

Json = dict[str, Any]

HEAD = {"id": "metaharness", "created": 0, "model": "fixed"}


def serve(connection: socket.socket, ctx: Context) -> None:
    # HTTP/1.0 closes after each reply, so no task inherits a connection that `learn` opened.
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, (kind, reply) = 200, respond(ctx, self.path, json.loads(body))
            except (ModelError, LookupError, TypeError, ValueError) as error:
                status, kind = 400, "application/json"
                reply = json.dumps({"error": {"message": str(error)}})
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(reply.encode())))
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *_: Any) -> None:
            pass

    with connection:
        Handler(connection, ("", 0), None)  # type: ignore[arg-type]


def respond(ctx: Context, path: str, body: Json) -> tuple[str, str]:
    if path.endswith("/chat/completions"):
        completion = complete(ctx, body)
        if body.get("stream"):
            return "text/event-stream", f"data: {json.dumps(chunk(completion))}\n\ndata: [DONE]\n\n"
        return "application/json", json.dumps(completion)
    if path.endswith("/responses") and not (body.get("stream") or body.get("tools")):
        return "application/json", json.dumps(response(ctx, body))
    raise ValueError(f"{path}: only chat completions and plain responses reach the fixed model")


def complete(ctx: Context, body: Json) -> Json:
    messages = with_format(body["messages"], body.get("response_format"))
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    settings = {name: body.get(name) for name in ("tools", "temperature", "stop")}
    replies = [ctx.chat(messages, max_tokens=limit, **settings) for _ in range(body.get("n") or 1)]
    read, written = (sum(r["tokens"][side] for r in replies) for side in ("input", "output"))
    return {
        **HEAD,
        "object": "chat.completion",
        "choices": [
            {"index": index, "message": reply["message"], "finish_reason": reply["finish_reason"]}
            for index, reply in enumerate(replies)
        ],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def chunk(completion: Json) -> Json:
    """The whole reply as the one piece of a stream."""
    for choice in completion["choices"]:
        choice["delta"] = choice.pop("message")
        for index, call in enumerate(choice["delta"].get("tool_calls", [])):
            call["index"] = index
    return {**completion, "object": "chat.completion.chunk"}


def response(ctx: Context, body: Json) -> Json:
    said = body["input"]
    messages = [{"role": "user", "content": said}] if isinstance(said, str) else said
    if body.get("instructions"):
        messages = [{"role": "system", "content": body["instructions"]}, *messages]
    reply = ctx.chat(
        with_format(messages, (body.get("text") or {}).get("format")),
        max_tokens=body.get("max_output_tokens"),
        temperature=body.get("temperature"),
    )
    text = {"type": "output_text", "text": reply["text"], "annotations": []}
    read, written = reply["tokens"]["input"], reply["tokens"]["output"]
    return {
        **HEAD,
        "object": "response",
        "status": "incomplete" if reply["finish_reason"] == "length" else "completed",
        "output": [{"type": "message", "id": "0", "role": "assistant", "content": [text]}],
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
    }


def with_format(messages: list[Json], wanted: Json | None) -> list[Json]:
    """Not every fixed model can be held to a format, so it is asked for in words."""
    if not wanted or wanted["type"] == "text":
        return messages
    schema = wanted.get("json_schema", wanted).get("schema")
    rule = f" It must fit this schema: {json.dumps(schema)}" if schema else ""
    return [{"role": "system", "content": f"Reply with one JSON object only.{rule}"}, *messages]
