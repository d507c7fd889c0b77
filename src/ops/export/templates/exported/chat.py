"""`ctx.chat`: sends what metaharness sent for it, and reads the reply in the same way."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from . import api_chat
from .calls import ModelError
from .fields import Json, as_parts, present
from .models import SETTINGS, Model
from .translate import APIS

MIN_CAP = 16
CACHED = {"type": "ephemeral"}

# What a refusal must say to show a quirk, for a model that the run did not meet.
SIGNS = {
    "prefers_responses": "/responses",
    "needs_max_completion_tokens": "max_completion_tokens",
    "needs_min_cap": "below minimum|>= ?16|at least 16",
    "no_temperature": "(?=.*temperature).*(support|deprecated)",
    "no_stop": "(?=.*stop).*support",
}


def chat(model: Model, asked: Json) -> Json:
    messages = [plain(message) for message in asked["messages"]]
    cap = asked["max_tokens"] or model.settings["max_tokens"] or SETTINGS["usual_max_tokens"]
    temperatures = (asked["temperature"], model.settings["temperature"], 0.0)
    request = {
        "messages": messages,
        "tools": [declared(tool["function"]) for tool in asked["tools"] or []] or None,
        "max_tokens": min(cap, SETTINGS["longest_reply"]),
        "temperature": float(next(it for it in temperatures if it is not None)),
        "stop": list(asked["stop"] or []) or None,
    }
    effort = asked["reasoning_effort"] or model.settings["reasoning_effort"]
    has_room = "thinks" in model.quirks and effort != "none"
    reply = send(model, request, effort, room_to_think(model, request) if has_room else 0)
    if not has_room and reply["finish_reason"] == "length" and reply["tokens"]["thinking"]:
        model.quirks.add("thinks")
        reply = send(model, request, effort, room_to_think(model, request))
    return cut_to_fit(reply, request)


def plain(message: Json) -> Json:
    role, content = message["role"], message.get("content")
    parts = as_parts(content) if not isinstance(content, dict) else [content]
    if role == "user" and not all(isinstance(part, dict) and "text" in part for part in parts):
        whole = [as_parts(part)[0] if isinstance(part, str) else part for part in parts]
        return {"role": role, "content": whole}
    text = "".join(part["text"] for part in parts)
    if role == "assistant":
        calls = [
            api_chat.tool_call(
                call.get("id", ""), call["function"]["name"], api_chat.input_of(call)
            )
            for call in message.get("tool_calls") or []
        ]
        return api_chat.assistant(text, calls, message.get("reasoning", []))
    if role == "tool":
        return {"role": role, "content": text, "tool_call_id": message["tool_call_id"]}
    return {"role": "system" if role == "developer" else role, "content": text}


def declared(function: Json) -> Json:
    parameters = function.get("parameters") or {"type": "object", "properties": {}}
    named = {"name": function["name"], "description": function.get("description", "")}
    return {"type": "function", "function": {**named, "parameters": parameters}}


def room_to_think(model: Model, request: Json) -> int:
    """Providers count thinking toward a reply's cap, and `max_tokens` is for the visible reply."""
    window = model.settings["context_window"]
    prompt = sum(len(api_chat.compact(it).encode()) for it in request["messages"]) // 4 * 3 // 2
    limits = [model.settings["longest_reply"], window and window - prompt]
    rooms = [max(0, most - request["max_tokens"]) for most in limits if most is not None]
    return int(min([model.settings["thinking_tokens"], *rooms]))


def send(model: Model, request: Json, effort: str | None, room: int) -> Json:
    api = model.api
    result = model.post(api, {**body(model, request, room), **model.effort_fields(api, effort)})
    if result["status"] == 200:
        return read(APIS[api].reply_to_chat(json.loads(result["body"])), request["messages"])
    refusal = f"{result['status']} {result['body']}"
    shown = [quirk for quirk, sign in SIGNS.items() if re.search(sign, refusal, re.I | re.S)]
    if quirk := next((quirk for quirk in shown if quirk not in model.quirks), None):
        model.quirks.add(quirk)
        return send(model, request, effort, room)
    if result["status"] == 404:
        raise OSError(f"{model.url}: {refusal}\nCheck the model, and the /v1.")
    raise ModelError(refusal)


def body(model: Model, request: Json, room: int) -> Json:
    api, has_tools = model.api, bool(request["tools"])
    floor = MIN_CAP if api == "responses" or "needs_min_cap" in model.quirks else 0
    sent = {**request, "model": model.id, "max_tokens": max(request["max_tokens"] + room, floor)}
    if "no_temperature" in model.quirks:
        del sent["temperature"]
    if "no_stop" in model.quirks or api == "responses":
        del sent["stop"]
    if api == "messages":
        sent["messages"] = sorted(sent["messages"], key=lambda said: said["role"] != "system")
        sent["stop"] = [stop for stop in sent.get("stop") or [] if stop.strip()]
    body: Json = APIS[api].request_from_chat(present(sent))
    if "max_tokens" in body:
        body[model.cap_field(api)] = body.pop("max_tokens")
    if api == "messages" and has_tools:
        for block in [*body.get("system", [])[-1:], body["messages"][-1]["content"][-1]]:
            block["cache_control"] = CACHED
    if api == "chat" and model.settings["provider"] == "openrouter":
        body["provider"] = model.settings["routing"]
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
        body["cache_control"] = CACHED if has_tools and model.id.startswith("anthropic/") else None
    return present(body)


def read(reply: Json, prompt: Sequence[Json]) -> Json:
    choice, (tokens_read, written, _, thought) = reply["choices"][0], api_chat.counts(reply)
    message = choice["message"]
    if choice.get("finish_reason") == "content_filter":
        raise ModelError("the model refused the request")
    text = without_thinking(message["content"], prompt)
    if (
        "reasoning" in message
        or text != message["content"]
        or not (text or "tool_calls" in message)
    ):
        thought = thought or max(1, written - len(text) // 4)
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "text": text,
        "message": {**message, "content": text},
        "finish_reason": "length" if choice.get("finish_reason") == "length" else finish,
        "tokens": {"input": tokens_read, "output": written, "thinking": thought},
    }


def cut_to_fit(reply: Json, request: Json) -> Json:
    """Applies what the provider may not have. A word takes a token or more."""
    text, cap = reply["text"], request["max_tokens"]
    text = text[: min([text.find(it) for it in request["stop"] or [] if it in text], default=None)]
    words = re.findall(r"\s*\S+", text)
    if reply["tokens"]["output"] > cap and len(words) > cap:
        text, reply["finish_reason"] = "".join(words[:cap]), "length"
    reply["text"] = reply["message"]["content"] = text
    return reply


def without_thinking(reply: str, prompt: Sequence[Json]) -> str:
    """Marks that the prompt itself speaks of are a format that was asked for, and stay."""
    asked = "".join(str(m.get("content")) for m in prompt if m.get("role") != "assistant")
    for place, (start, end) in enumerate(SETTINGS["thinking_marks"]):
        if reply.lstrip().startswith(start):
            is_thinking = place == 0 or start not in asked
        else:  # a chat template may have opened it
            is_thinking = place == 0 and end in reply and start not in reply and end not in asked
        if is_thinking:
            return without_thinking(reply.partition(end)[2].lstrip(), prompt)
    return reply
