"""Chat completions, the form that every translation passes through.

Each `api_` module has the same four functions. In this form a request's cap is `max_tokens`, and an
assistant's message may have `reasoning`: the provider's own record of that turn, as in `ctx.chat`.
"""

from __future__ import annotations

import json
from typing import Any

from .fields import Fields, Json, present, text_of

PATH = "chat/completions"

# Any other field of a message or of a call was attached by the provider.
MESSAGE_FIELDS = {"role", "content", "tool_calls", "refusal", "annotations", "audio"}
MESSAGE_FIELDS |= {"function_call", "reasoning_details"}
CALL_FIELDS = {"id", "type", "index", "function"}


def request_to_chat(body: Json) -> Json:
    request = present(body)
    if "max_completion_tokens" in request:
        request["max_tokens"] = request.pop("max_completion_tokens")
    return request


def request_from_chat(request: Json) -> Json:
    return {**request, "messages": [with_attached(message) for message in request["messages"]]}


def reply_to_chat(reply: Json) -> Json:
    def plain(choice: Json) -> Json:
        theirs = choice["message"]
        calls = [
            tool_call(call.get("id") or f"call_{place}", **call["function"])
            for place, call in enumerate(theirs.get("tool_calls") or [])
        ]
        text = theirs.get("content") or theirs.get("refusal") or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        return {**choice, "message": assistant(text, calls, record_of(theirs, calls))}

    return {**reply, "choices": [plain(choice) for choice in reply["choices"]]}


def reply_from_chat(reply: Json) -> Json:
    return reply


def completion(theirs: Json, message: Json, finish: str | None, usage: Json) -> Json:
    finish = finish or ("tool_calls" if "tool_calls" in message else "stop")
    return {
        "id": theirs.get("id"),
        "object": "chat.completion",
        "created": theirs.get("created_at", 0),
        "model": theirs.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage,
    }


def assistant(text: str, calls: list[Json], record: list[Json]) -> Json:
    more = {"tool_calls": calls or None, "reasoning": record or None}
    return {"role": "assistant", "content": text, **present(more)}


def tool_call(id: str, name: str, arguments: Any = "{}", **_: Any) -> Json:
    text = arguments if isinstance(arguments, str) else compact(arguments)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def usage(read: int, written: int, cached: int = 0, thought: int = 0) -> Json:
    return {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": read + written,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": thought},
    }


def counts(reply: Json) -> tuple[int, int, int, int]:
    """What `usage` takes."""
    given = present(reply.get("usage") or {})
    return (
        given.get("prompt_tokens", 0),
        given.get("completion_tokens", 0),
        given.get("prompt_tokens_details", {}).get("cached_tokens") or 0,
        given.get("completion_tokens_details", {}).get("reasoning_tokens") or 0,
    )


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def input_of(call: Json) -> Json:
    """A call's arguments. Providers refuse a history in which they are no object."""
    try:
        arguments = json.loads(call["function"]["arguments"])
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def drop_usual(fields: Fields) -> None:
    """Takes what only this API has, where it asks for nothing."""
    fields.only("n", 1)
    fields.only("modalities", ["text"])
    for name in ("presence_penalty", "frequency_penalty", "logprobs"):
        fields.only(name, 0)


def function_of(tool: Json) -> Json:
    with Fields(tool, "tools[]") as fields:
        fields.only("type", "function")
        with fields.inner("function") as function:
            return function.take_all("name", "description", "parameters", "strict")


def turn_of(message: Fields) -> tuple[str, list[Json], list[Json]]:
    """What `assistant` takes."""
    message.drop("annotations", "parsed", "provider_specific_fields")
    text = text_of(message.take("content"), "messages[].content[]") or message.take("refusal", "")
    calls = message.take("tool_calls", [])
    if any(call.get("type") not in ("function", None) for call in calls):
        raise message.refusal("tool_calls[].type")
    record = message.take("reasoning", [])
    if not isinstance(record, list):
        raise message.refusal("reasoning")
    return text, calls, record


def attached_to(theirs: Json, own: set[str]) -> Json:
    return {name: it for name, it in theirs.items() if name not in own and it not in (None, "")}


def record_of(theirs: Json, calls: list[Json]) -> list[Json]:
    details = theirs.get("reasoning_details") or []
    # OpenRouter repeats the details' text in `reasoning`.
    attached = attached_to(theirs, MESSAGE_FIELDS | ({"reasoning"} if details else set()))
    of_calls = [
        {"id": call["id"], **more}
        for their_call, call in zip(theirs.get("tool_calls") or [], calls)
        if (more := attached_to(their_call, CALL_FIELDS))
    ]
    attached.update(present({"tool_calls": of_calls or None}))
    return [*details, {"role": "assistant", **attached}] if attached else details


def with_attached(message: Json) -> Json:
    record = message.get("reasoning")
    if not isinstance(record, list):
        return message
    attached: Json = next((item for item in record if "type" not in item), {})
    of_calls = {call["id"]: call for call in attached.get("tool_calls", [])}
    calls = [{**call, **of_calls.get(call["id"], {})} for call in message.get("tool_calls", [])]
    details = [item for item in record if item.get("type", "").startswith("reasoning.")]
    more = {"tool_calls": calls or None, "reasoning_details": details or None}
    return present({**message, "reasoning": None, **attached, **more})
