"""One agent with a shell."""

from __future__ import annotations

import json
from typing import Any

RULES = """You are a careful programmer, working in a shell with no network.
Read the code first. Make the change that is asked for, and run it to see that it works.
Hidden tests will check every sentence of the task, edge cases too.
When you have finished, reply without a tool call: DONE if it all works, else NOT DONE and why."""

SECONDS = 60  # for one command
SHELL = {
    "name": "shell",
    "description": "Run a bash command in the project's folder. Each call starts a new shell.",
    "parameters": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
    },
}


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.turns = ctx.knob("turns", 40, [10, 20, 40, 80])
        self.output_limit = ctx.knob("output_limit", 8000, [2000, 8000, 20000])

    def solve(self, instruction: str) -> dict[str, Any]:
        messages = [{"role": "system", "content": RULES}, {"role": "user", "content": instruction}]
        tools = [{"type": "function", "function": SHELL}]
        for _ in range(self.turns):
            reply = self.ctx.chat(messages, tools, max_tokens=8000, role="agent")
            messages.append(reply["message"])
            if "tool_calls" not in reply["message"]:
                done = "NOT DONE" not in reply["text"]
                return {"done": done, "rounds": 1, "summary": reply["text"]}
            if reply["text"].strip():
                self.ctx.progress(reply["text"].strip())
            for call in reply["message"]["tool_calls"]:
                result = self.shell(call["function"]["arguments"])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return {"done": False, "rounds": 1, "summary": "It ran out of turns."}

    def shell(self, arguments: str) -> str:
        try:
            ran = self.ctx.exec(json.loads(arguments)["command"], timeout=SECONDS)
        except (ValueError, LookupError, TypeError, OSError) as error:
            return f"Give the tool one `command`: {error!r}"
        ending = f"timed out at {SECONDS} s" if ran["timed_out"] else f"exit status {ran['status']}"
        return f"{ran['output'][-self.output_limit :]}\n[{ending}]"
