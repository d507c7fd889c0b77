"""Anthropic's Messages, to and from the form of `api_chat`."""

from __future__ import annotations

from . import api_chat as chat
from .fields import Fields, Json, Untranslatable, as_parts, present, text_of

PATH = "messages"

ALIKE = ("model", "max_tokens", "temperature", "top_p", "top_k")
THINKING = ("thinking", "redacted_thinking")
TOOL_CHOICES = {"auto": "auto", "any": "required", "none": "none"}
FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


def request_to_chat(body: Json) -> Json:
    with Fields(body) as fields:
        request = fields.take_all(*ALIKE)
        system = [{"role": "system", "content": text} for text in [fields.take("system")] if text]
        said = [*system, *fields.take("messages")]
        if said[-1]["role"] == "assistant":
            raise Untranslatable("an assistant's turn at the end of `messages`")
        request["messages"] = [message for turn in said for message in turn_to_chat(turn)]
        request["stop"] = fields.take("stop_sequences") or None
        request["tools"] = [tool_to_chat(tool) for tool in fields.take("tools", [])] or None
        fields.only("service_tier", "auto", "standard_only")
        with fields.inner("metadata") as metadata:
            request["user"] = metadata.take("user_id")
        with fields.inner("tool_choice") as choice:
            kind, name = choice.take("type"), choice.take("name")
            named = {"type": "function", "function": {"name": name}}
            request["tool_choice"] = named if kind == "tool" else TOOL_CHOICES.get(kind)
            if choice.take("disable_parallel_tool_use"):
                request["parallel_tool_calls"] = False
        with fields.inner("output_config") as output:
            request["reasoning_effort"] = output.take("effort")
            if wanted := output.take("format") or fields.take("output_format"):
                schema = {"name": "output", "schema": wanted["schema"], "strict": True}
                request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if thinking := fields.take("thinking"):
            if thinking != {"type": "disabled"}:
                raise fields.refusal("thinking", thinking.get("type"))
            request["reasoning_effort"] = "none"
    return present(request)


def tool_to_chat(tool: Json) -> Json:
    with Fields(tool, "tools[]") as fields:
        fields.only("type", "custom")
        function = fields.take_all("name", "description", "strict")
        function["parameters"] = fields.take("input_schema")
    return {"type": "function", "function": function}


def turn_to_chat(turn: Json) -> list[Json]:
    if isinstance(turn["content"], str):
        return [turn]
    parts, calls, results = [], [], []
    for block in turn["content"]:
        with Fields(block, "messages[].content[]") as fields:
            kind = fields.take("type")
            if kind == "tool_use":
                fields.only("caller", {"type": "direct"})
                calls.append(chat.tool_call(*map(fields.take, ("id", "name", "input"))))
            elif kind == "tool_result":
                fields.only("is_error", False)
                text = text_of(fields.take("content"), "tool_result.content[]")
                call = fields.take("tool_use_id")
                results.append({"role": "tool", "tool_call_id": call, "content": text})
            else:
                parts.append(block_to_chat(kind, fields))
    if turn["role"] == "assistant":
        return [chat.assistant(text_of(parts, "messages[].content[]"), calls, [])]
    return [*results, {"role": turn["role"], "content": parts}] if parts else results


def block_to_chat(kind: str, block: Fields) -> Json:
    if kind == "text":
        block.drop("parsed_output")
        return {"type": "text", "text": block.take("text")}
    if kind not in ("image", "document"):
        raise block.refusal("type", kind)
    with block.inner("source") as source:
        source.only("type", "base64")
        url = f"data:{source.take('media_type')};base64,{source.take('data')}"
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    name = block.take("title", "document.pdf")
    return {"type": "file", "file": {"filename": name, "file_data": url}}


def request_from_chat(request: Json) -> Json:
    with Fields(request) as fields:
        body = fields.take_all(*ALIKE)
        body["system"], body["messages"] = turns_from_chat(fields.take("messages"))
        stop = fields.take("stop")
        body["stop_sequences"] = [stop] if isinstance(stop, str) else stop or None
        body["tools"] = [tool_from_chat(tool) for tool in fields.take("tools", [])] or None
        body["tool_choice"] = choice_from_chat(fields)
        if user := fields.take("user"):
            body["metadata"] = {"user_id": user}
        body.update(effort_fields(fields.take("reasoning_effort")))
        wanted = fields.take("response_format", {"type": "text"})
        if wanted["type"] == "json_schema":
            schema = {"type": "json_schema", "schema": wanted["json_schema"]["schema"]}
            body["output_config"] = {**body.get("output_config", {}), "format": schema}
        elif wanted["type"] != "text":
            raise fields.refusal("response_format", wanted["type"])
        chat.drop_usual(fields)
        fields.only("store", False)
        fields.only("service_tier", "auto", "default")
    return present(body)


def effort_fields(effort: str | None) -> Json:
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    return {"output_config": {"effort": "low" if effort == "minimal" else effort}} if effort else {}


def tool_from_chat(tool: Json) -> Json:
    function = chat.function_of(tool)
    schema = function.pop("parameters", {"type": "object", "properties": {}})
    return {**function, "input_schema": schema}


def choice_from_chat(fields: Fields) -> Json | None:
    choice, is_serial = fields.take("tool_choice"), fields.take("parallel_tool_calls") is False
    if choice is None and not is_serial:
        return None
    if not isinstance(choice, dict):
        theirs = {"type": "any" if choice == "required" else choice or "auto"}
    elif choice["type"] == "function":
        theirs = {"type": "tool", "name": choice["function"]["name"]}
    else:
        raise fields.refusal("tool_choice", choice["type"])
    is_serial = is_serial and choice != "none"
    return {**theirs, "disable_parallel_tool_use": True} if is_serial else theirs


def turns_from_chat(messages: list[Json]) -> tuple[list[Json] | None, list[Json]]:
    """Roles must alternate, and a turn's results must share one message."""
    system: list[Json] = []
    turns: list[Json] = []
    for message in messages:
        with Fields(message, "messages[]") as fields:
            role = fields.take("role")
            blocks = [block for block in blocks_from_chat(role, fields) if not is_blank(block)]
        side = "assistant" if role == "assistant" else "user"
        if role in ("system", "developer"):
            if turns:
                raise Untranslatable(f"a `{role}` message after the first turn of `messages`")
            system += blocks
        elif turns and turns[-1]["role"] == side:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": side, "content": blocks})
    return system or None, turns


def is_blank(block: Json) -> bool:
    """The API refuses a block of white space."""
    return block["type"] == "text" and not block["text"].strip()


def blocks_from_chat(role: str, message: Fields) -> list[Json]:
    if role == "tool":
        message.drop("name")  # the call's id says it
        text = text_of(message.take("content"), "messages[].content[]")
        result = {"tool_use_id": message.take("tool_call_id"), "content": text, "is_error": False}
        return [{"type": "tool_result", **result}]
    if role != "assistant":
        return [part_from_chat(part) for part in as_parts(message.take("content"))]
    text, calls, record = chat.turn_of(message)
    kept_text, kept_calls = said_in(record)
    if (kept_text, [call["id"] for call in kept_calls]) == (text, [call["id"] for call in calls]):
        return [dict(block) for block in record]
    thinking = [block for block in record if block.get("type") in THINKING]
    return [*thinking, *as_parts(text), *map(tool_use, calls)]


def part_from_chat(part: Json) -> Json:
    with Fields(part, "messages[].content[]") as fields:
        kind = fields.take("type")
        if kind == "text":
            return {"type": "text", "text": fields.take("text")}
        if kind not in ("image_url", "file"):
            raise fields.refusal("type", kind)
        with fields.inner(kind) as file:
            file.only("detail", "auto")
            file.drop("filename")
            head, _, data = (file.take("url") or file.take("file_data")).rpartition(";base64,")
    media_type = head.removeprefix("data:") or "application/pdf"
    source = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "image" if kind == "image_url" else "document", "source": source}


def tool_use(call: Json) -> Json:
    name = call["function"]["name"]
    return {"type": "tool_use", "id": call["id"], "name": name, "input": chat.input_of(call)}


def said_in(blocks: list[Json]) -> tuple[str, list[Json]]:
    uses = [block for block in blocks if block.get("type") == "tool_use"]
    text = "".join(block["text"] for block in blocks if block.get("type") == "text")
    return text, [chat.tool_call(use["id"], use["name"], use["input"]) for use in uses]


def reply_to_chat(reply: Json) -> Json:
    blocks, usage = reply["content"], present(reply.get("usage") or {})
    record = blocks if any(block["type"] in THINKING for block in blocks) else []
    cached = usage.get("cache_read_input_tokens", 0)
    read = usage.get("input_tokens", 0) + cached + usage.get("cache_creation_input_tokens", 0)
    thought = usage.get("output_tokens_details", {}).get("thinking_tokens") or 0
    return chat.completion(
        reply,
        chat.assistant(*said_in(blocks), record),
        FINISHES.get(reply.get("stop_reason", "")),
        chat.usage(read, usage.get("output_tokens", 0), cached, thought),
    )


def reply_from_chat(reply: Json) -> Json:
    choice, (read, written, cached, _) = reply["choices"][0], chat.counts(reply)
    uses = [tool_use(call) for call in choice["message"].get("tool_calls", [])]
    text = choice["message"]["content"]
    reasons = {"length": "max_tokens", "content_filter": "refusal"}
    return {
        "id": reply.get("id"),
        "type": "message",
        "role": "assistant",
        "model": reply.get("model"),
        "content": [*as_parts(text if text or not uses else None), *uses],
        "stop_reason": reasons.get(choice.get("finish_reason"), "tool_use" if uses else "end_turn"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": read - cached,
            "output_tokens": written,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
        },
    }
