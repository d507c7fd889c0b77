"""OpenAI's Responses, to and from the form of `api_chat`."""

from __future__ import annotations

from . import api_chat as chat
from .fields import Fields, Json, present, text_of

PATH = "responses"

ALIKE = ("model", "temperature", "top_p", "parallel_tool_calls")
LABELS = ("user", "safety_identifier", "metadata", "service_tier")
SEALED_THINKING = ["reasoning.encrypted_content"]


def request_to_chat(body: Json) -> Json:
    with Fields(body) as fields:
        request = fields.take_all(*ALIKE, *LABELS)
        said, instructions = fields.take("input", []), fields.take("instructions")
        messages = [{"role": "system", "content": instructions}] if instructions else []
        for item in [{"role": "user", "content": said}] if isinstance(said, str) else said:
            add_item(messages, item)
        request["messages"] = messages
        request["max_tokens"] = fields.take("max_output_tokens")
        request["tools"] = [tool_to_chat(tool) for tool in fields.take("tools", [])] or None
        request["tool_choice"] = nested(fields, "tool_choice", "function")
        with fields.inner("reasoning") as reasoning:
            request["reasoning_effort"] = reasoning.take("effort")
        with fields.inner("text") as text:
            request["verbosity"] = text.take("verbosity")
            request["response_format"] = nested(text, "format", "json_schema")
        fields.drop("store")  # nothing here can fetch what is stored
        fields.only("include", [], SEALED_THINKING)
        fields.only("truncation", "disabled")
        fields.only("background", False)
    return present(request)


def nested(fields: Fields, name: str, kind: str) -> Json | str | None:
    """Responses has `{type: K, ...}` where chat has `{type: K, K: {...}}`."""
    value: Json | str | None = fields.take(name)
    if not isinstance(value, dict) or len(value) == 1:
        return value
    if value["type"] != kind:
        raise fields.refusal(name, value["type"])
    return {"type": kind, kind: {key: field for key, field in value.items() if key != "type"}}


def flat(fields: Fields, name: str, kind: str) -> Json | str | None:
    """The reverse."""
    value: Json | str | None = fields.take(name)
    if not isinstance(value, dict) or len(value) == 1:
        return value
    if value["type"] != kind:
        raise fields.refusal(name, value["type"])
    return {"type": kind, **value[kind]}


def tool_to_chat(tool: Json) -> Json:
    with Fields(tool, "tools[]") as fields:
        fields.only("type", "function")
        function = fields.take_all("name", "description", "parameters", "strict")
    return {"type": "function", "function": function}


def add_item(messages: list[Json], item: Json) -> None:
    with Fields(item, "input[]") as fields:
        fields.drop("id", "status", "parsed_arguments")
        kind, role = fields.take("type", "message"), fields.take("role")
        if kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append(chat.assistant("", [], []))
            call = chat.tool_call(*map(fields.take, ("call_id", "name", "arguments")))
            messages[-1].setdefault("tool_calls", []).append(call)
        elif kind == "function_call_output":
            text, call = text_of(fields.take("output"), "input[].output[]"), fields.take("call_id")
            messages.append({"role": "tool", "tool_call_id": call, "content": text})
        elif kind != "message":
            raise fields.refusal("type", kind)
        elif role == "assistant":
            text = text_of(fields.take("content"), "input[].content[]")
            messages.append(chat.assistant(text, [], []))
        else:
            said = fields.take("content")
            content = said if isinstance(said, str) else [part_to_chat(part) for part in said]
            messages.append({"role": "user" if role == "user" else "system", "content": content})


def part_to_chat(part: Json) -> Json:
    with Fields(part, "input[].content[]") as fields:
        kind = fields.take("type")
        if kind == "input_text":
            return {"type": "text", "text": fields.take("text")}
        if kind == "input_image":
            image = {"url": fields.take("image_url"), **fields.take_all("detail")}
            return {"type": "image_url", "image_url": image}
        if kind == "input_file":
            return {"type": "file", "file": fields.take_all("filename", "file_data")}
        raise fields.refusal("type", kind)


def request_from_chat(request: Json) -> Json:
    with Fields(request) as fields:
        body = fields.take_all(*ALIKE, *LABELS)
        body["input"] = [item for said in fields.take("messages") for item in items_of(said)]
        body["max_output_tokens"] = fields.take("max_tokens")
        # Chat completions are neither strict nor stored unless they say so.
        body["store"] = fields.take("store", False)
        if tools := fields.take("tools"):
            usual = {"type": "function", "strict": False}
            body["tools"] = [{**usual, **chat.function_of(tool)} for tool in tools]
            body["include"] = SEALED_THINKING
        body["tool_choice"] = flat(fields, "tool_choice", "function")
        body["reasoning"] = present({"effort": fields.take("reasoning_effort")}) or None
        text = {"format": flat(fields, "response_format", "json_schema")}
        body["text"] = present({**text, **fields.take_all("verbosity")}) or None
        chat.drop_usual(fields)
    return present(body)


def items_of(message: Json) -> list[Json]:
    with Fields(message, "messages[]") as fields:
        role = fields.take("role")
        if role == "assistant":
            return turn_from_chat(*chat.turn_of(fields))
        said = fields.take("content")
        if role == "tool":
            fields.drop("name")  # the call's id says it
            output, call = text_of(said, "messages[].content[]"), fields.take("tool_call_id")
            return [{"type": "function_call_output", "call_id": call, "output": output}]
        content = said if isinstance(said, str) else [part_from_chat(part) for part in said]
        return [{"role": role, "content": content}]


def turn_from_chat(text: str, calls: list[Json], record: list[Json]) -> list[Json]:
    thinking = [item for item in record if item.get("type") == "reasoning"]
    # The provider keeps nothing, so thinking that did not come with the reply is gone.
    whole = [item for item in thinking if item.get("encrypted_content") or item.get("content")]
    kept_text, kept_calls = said_in(record)
    has_same_calls = [call["id"] for call in kept_calls] == [call["id"] for call in calls]
    if kept_text == text and has_same_calls and whole == thinking:
        return record
    said = [{"role": "assistant", "content": text}] if text else []
    return [*whole, *said, *map(function_call, calls)]


def function_call(call: Json) -> Json:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    return {"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments}


def part_from_chat(part: Json) -> Json:
    with Fields(part, "messages[].content[]") as fields:
        kind = fields.take("type")
        if kind == "text":
            return {"type": "input_text", "text": fields.take("text")}
        if kind not in ("image_url", "file"):
            raise fields.refusal("type", kind)
        with fields.inner(kind) as file:
            if kind == "file":
                return {"type": "input_file", **file.take_all("filename", "file_data")}
            url, detail = file.take("url"), file.take("detail", "auto")
            return {"type": "input_image", "image_url": url, "detail": detail}


def said_in(items: list[Json]) -> tuple[str, list[Json]]:
    parts = [part for item in items if item.get("type") == "message" for part in item["content"]]
    calls = [item for item in items if item.get("type") == "function_call"]
    text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    return text, [chat.tool_call(it["call_id"], it["name"], it["arguments"]) for it in calls]


def reply_to_chat(reply: Json) -> Json:
    items, usage = reply["output"], present(reply.get("usage") or {})
    has_more = any(item["type"] == "reasoning" or item.get("phase") for item in items)
    reason = (reply.get("incomplete_details") or {}).get("reason")
    return chat.completion(
        reply,
        chat.assistant(*said_in(items), items if has_more else []),
        "length" if reason not in (None, "content_filter") else reason,
        chat.usage(
            usage.get("input_tokens", 0),
            usage.get("output_tokens", 0),
            usage.get("input_tokens_details", {}).get("cached_tokens") or 0,
            usage.get("output_tokens_details", {}).get("reasoning_tokens") or 0,
        ),
    )


def reply_from_chat(reply: Json) -> Json:
    choice, (read, written, cached, thought) = reply["choices"][0], chat.counts(reply)
    text, calls = choice["message"]["content"], choice["message"].get("tool_calls", [])
    part = {"type": "output_text", "text": text, "annotations": []}
    said = [{"type": "message", "role": "assistant", "content": [part]}]
    items = [*(said if text or not calls else []), *map(function_call, calls)]
    reasons = {"length": "max_output_tokens", "content_filter": "content_filter"}
    reason = reasons.get(choice.get("finish_reason"))
    return {
        "id": reply.get("id"),
        "object": "response",
        "created_at": reply.get("created", 0),
        "model": reply.get("model"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": [
            {"id": f"{reply.get('id')}_{place}", "status": "completed", **item}
            for place, item in enumerate(items)
        ],
        "usage": {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens_details": {"reasoning_tokens": thought},
        },
    }
