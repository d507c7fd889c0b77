"""A whole reply as each API's stream of events, for a translated request that asked for one."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .fields import Json


def stream(api: str, reply: Json, options: Json) -> str:
    if api == "chat":
        chunks = chat_chunks(reply, bool(options.get("include_usage")))
        return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    if api == "messages":
        events = list(message_events(reply))
    else:
        numbered = enumerate(response_events(reply))
        events = [{**event, "sequence_number": number} for number, event in numbered]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def chat_chunks(reply: Json, wants_usage: bool) -> Iterator[Json]:
    head = {**reply, "object": "chat.completion.chunk", "usage": None}
    for choice in reply["choices"]:
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [{**call, "index": index} for index, call in enumerate(calls)]
        for said, finish in ((delta, None), ({}, choice["finish_reason"])):
            piece = {"index": choice.get("index", 0), "delta": said, "finish_reason": finish}
            yield {**head, "choices": [piece]}
    if wants_usage:
        yield {**head, "choices": [], "usage": reply.get("usage")}


def message_events(reply: Json) -> Iterator[Json]:
    usage = {**reply["usage"], "output_tokens": 0}
    begun: Json = {**reply, "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": begun}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": reply["usage"]}
    yield {"type": "message_stop"}


def response_events(reply: Json) -> Iterator[Json]:
    begun: Json = {**reply, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(reply["output"]):
        at: Json = {"output_index": index, "item_id": item["id"]}
        empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield {"type": "response.output_item.added", **at, "item": {**item, **empty}}
        if item["type"] == "message":
            part, at = item["content"][0], {**at, "content_index": 0, "logprobs": []}
            yield {"type": "response.content_part.added", **at, "part": {**part, "text": ""}}
            yield {"type": "response.output_text.delta", **at, "delta": part["text"]}
            yield {"type": "response.output_text.done", **at, "text": part["text"]}
            yield {"type": "response.content_part.done", **at, "part": part}
        else:
            written = item["arguments"]
            yield {"type": "response.function_call_arguments.delta", **at, "delta": written}
            yield {"type": "response.function_call_arguments.done", **at, "arguments": written}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{reply['status']}", "response": reply}
