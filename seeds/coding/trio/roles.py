"""A role is a fresh conversation with tools. It knows only its prompt, and ends with JSON."""

from __future__ import annotations

import json
from typing import Any

from evidence import Evidence
from prompts import ROLES
from tools import BROWSER, SECONDS, SHELL

Json = dict[str, Any]


class Role:
    def __init__(self, ctx: Any, name: str, turns: int, may_edit: bool = False) -> None:
        self.ctx, self.name, self.turns, self.may_edit = ctx, name, turns, may_edit
        self.talk: list[Json] = [{"role": "system", "content": ROLES[name]}]
        self.evidence = Evidence()

    def ask(self, prompt: str) -> Json:
        """The object that it ends with, or an empty one if it never gives any."""
        self.talk.append({"role": "user", "content": prompt})
        tools = [SHELL] if self.name == "planner" else [SHELL, BROWSER]
        for _ in range(self.turns):
            reply = self.ctx.chat(self.talk, tools, 8000, role=self.name)
            self.talk.append(reply["message"])
            calls = reply["message"].get("tool_calls", [])
            if not calls and (answer := parse(reply["text"])):
                return answer
            for call in calls:
                output = self.use(call["function"]["name"], parse(call["function"]["arguments"]))
                self.talk.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            if not calls:
                self.talk.append({"role": "user", "content": "End with the JSON object."})
        return {}

    def use(self, tool: str, arguments: Json) -> str:
        if tool == "browser":
            return self.browse(listed(arguments, "steps"))
        return self.run(str(arguments.get("command", "")))[1]

    def run(self, command: str) -> tuple[bool, str]:
        """Whether it succeeded, and what it printed."""
        try:
            ran = self.ctx.exec(command, timeout=SECONDS, unprivileged=not self.may_edit)
        except OSError as error:
            return False, str(error)
        output = ran["output"][-8000:]
        self.evidence.add_command(command, output)
        status = f"timed out at {SECONDS} s" if ran["timed_out"] else f"exit status {ran['status']}"
        return ran["status"] == 0, f"{output}\n[{status}]"

    def browse(self, steps: list[Any]) -> str:
        try:
            page = self.ctx.browse(*steps)
        except OSError as error:
            return str(error)
        self.evidence.add_page(page["text"])
        return "\n".join(filter(None, [page["failure"], page["text"]]))


def parse(text: str) -> Json:
    """The last object in `text` that is not inside another."""
    found: Json = {}
    start = text.find("{")
    while start >= 0:
        try:
            found, end = json.JSONDecoder().raw_decode(text, start)
        except ValueError:
            end = start + 1
        start = text.find("{", end)
    return found


def listed(answer: Json, key: str) -> list[Any]:
    value = answer.get(key)
    return value if isinstance(value, list) else []
