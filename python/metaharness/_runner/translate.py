"""Puts a request into an API that its model has, and the reply back, or refuses it by name."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from . import api_chat, api_messages, api_responses
from .fields import Json, Untranslatable
from .streams import stream

APIS: dict[str, Any] = {"chat": api_chat, "messages": api_messages, "responses": api_responses}
MAX_RECORDS = 1_000

# What providers attached to their turns, by what each turn said. A client of another API has no
# place for it, and it must go back with the turn.
records: dict[tuple[str, ...], list[Json]] = {}


def translate(request: Json, target: Json, send: Callable[[Json], Json]) -> Json:
    """`request` and the result are as in an `http` line. `target` is the host's reply to it."""
    path, goal = request["path"].partition("?")[0].rstrip("/"), target["translate_to"]
    source = next(name for name, api in APIS.items() if path.endswith(api.PATH))
    body = json.loads(request["body"])
    streams, options = body.pop("stream", False), body.pop("stream_options", None) or {}
    try:
        translated = to_goal(APIS[source].request_to_chat(body), target)
    except Untranslatable as field:
        return {"error": f"{field} cannot be put into /v1/{APIS[goal].PATH}, this model's API"}
    except (AttributeError, LookupError, TypeError) as error:
        return {"error": f"the request is not as {path} takes it: {error!r}"}
    sent = {"path": f"/v1/{APIS[goal].PATH}", "body": json.dumps(translated), "betas": None}
    result = send({**request, **sent})
    if "translate_to" in result:  # only that attempt showed which API the model has
        return translate(request, result, send)
    if result.get("status") != 200:
        return result
    reply = APIS[goal].reply_to_chat(json.loads(result["body"]))
    for choice in reply["choices"]:
        if record := choice["message"].pop("reasoning", None):
            remember(key_of(choice["message"], body), record)
    reply = APIS[source].reply_from_chat(reply)
    if streams:
        events = stream(source, reply, options)
        return {"status": 200, "content_type": "text/event-stream", "body": events}
    return {"status": 200, "content_type": "application/json", "body": json.dumps(reply)}


def to_goal(request: Json, target: Json) -> Json:
    for message in request["messages"]:
        if message["role"] == "assistant" and (record := records.get(key_of(message, request))):
            message["reasoning"] = record
    if target["translate_to"] == "messages":
        request.setdefault("max_tokens", target["usual_cap"])
    body: Json = APIS[target["translate_to"]].request_from_chat(request)
    if "max_tokens" in body:
        body[target["cap_field"]] = body.pop("max_tokens")
    return body


def key_of(message: Json, request: Json) -> tuple[str, ...]:
    calls = [str(call.get("id")) for call in message.get("tool_calls") or []]
    return (str(request.get("model")), *(calls or [str(message.get("content"))]))


def remember(key: tuple[str, ...], record: list[Json]) -> None:
    records[key] = record
    for oldest in list(records)[:-MAX_RECORDS]:
        records.pop(oldest, None)
