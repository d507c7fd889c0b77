"""An app on the real SDKs, which knows nothing of metaharness. Each function returns "Hi"."""

import asyncio
import subprocess
import sys
from pathlib import Path

import anthropic
import openai

gpt, claude = openai.OpenAI(), anthropic.Anthropic()
SAID = [{"role": "user", "content": "Hello"}]
TOOL = {"name": "f", "description": "Does it"}


def chat():
    tools = [{"type": "function", "function": {**TOOL, "parameters": {"type": "object"}}}]
    reply = gpt.chat.completions.create(model="fixed", messages=SAID, tools=tools, top_p=0.5)
    return reply.choices[0].message.content


def chat_stream():
    with gpt.chat.completions.stream(model="fixed", messages=SAID) as stream:
        return stream.get_final_completion().choices[0].message.content


def chat_async():
    reply = asyncio.run(openai.AsyncOpenAI().chat.completions.create(model="fixed", messages=SAID))
    return reply.choices[0].message.content


def responses():
    return gpt.responses.create(model="fixed", input="Hello", instructions="Be brief").output_text


def embeddings():
    vector = gpt.embeddings.create(model="text-embedding", input="abc").data[0].embedding
    return "Hi" if vector == [3, 1] else vector


def messages():
    tools = [{**TOOL, "input_schema": {"type": "object"}}]
    return (
        claude.messages.create(model="other", max_tokens=9, messages=SAID, tools=tools)
        .content[0]
        .text
    )


def messages_stream():
    with claude.messages.stream(model="other", max_tokens=9, messages=SAID) as stream:
        return stream.get_final_text()


def node():
    return subprocess.check_output(["node", Path(__file__).with_name("app.mjs")], text=True).strip()


def translated_chat_stream():
    with gpt.chat.completions.stream(model="other", messages=SAID) as stream:
        return stream.get_final_completion().choices[0].message.content


def translated_responses_stream():
    with gpt.responses.stream(model="other", input="Hello") as stream:
        return stream.get_final_response().output_text


def translated_messages_stream():
    with claude.messages.stream(model="fixed", max_tokens=9, messages=SAID) as stream:
        return stream.get_final_text()


class Harness:
    def __init__(self, _):
        pass

    def solve(self, name):
        return globals()[name]()


if __name__ == "__main__":
    assert all(globals()[name]() == "Hi" for name in sys.argv[1:])
