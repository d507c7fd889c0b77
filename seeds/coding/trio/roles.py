"""A role is a fresh conversation with a shell. It knows only its prompt, and ends with JSON."""

from __future__ import annotations

import json
from typing import Any

from prompts import ROLES

Json = dict[str, Any]

SECONDS = 60  # for one command
COMMAND = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
ABOUT = "Run bash in the project's folder, in a new shell, with no network."
TOOL = {"name": "shell", "description": ABOUT, "parameters": COMMAND}


class Role:
    def __init__(self, ctx: Any, name: str, turns: int, may_edit: bool = False) -> None:
        self.ctx, self.name, self.turns, self.may_edit = ctx, name, turns, may_edit
        self.seen: list[str] = []

    def ask(self, prompt: str) -> Json:
        """The object that it ends with, or an empty one if it never gives any."""
        talk = [{"role": "system", "content": ROLES[self.name]}]
        talk.append({"role": "user", "content": prompt})
        for _ in range(self.turns):
            reply = self.ctx.chat(
                talk, [{"type": "function", "function": TOOL}], 8000, role=self.name
            )
            calls = reply["message"].get("tool_calls", [])
            if not calls and (answer := parse(reply["text"])):
                return answer
            talk.append(reply["message"])
            for call in calls:
                output = self.run(str(parse(call["function"]["arguments"]).get("command", "")))[1]
                talk.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            if not calls:
                talk.append({"role": "user", "content": "End with the JSON object."})
        return {}

    def run(self, command: str) -> tuple[bool, str]:
        """Whether it succeeded, and what it printed."""
        try:
            ran = self.ctx.exec(command, timeout=SECONDS, unprivileged=not self.may_edit)
        except OSError as error:
            return False, str(error)
        status = f"timed out at {SECONDS} s" if ran["timed_out"] else f"exit status {ran['status']}"
        self.seen.append(f"{ran['output'][-8000:]}\n[{status}]")
        return ran["status"] == 0, self.seen[-1]

    def saw(self, evidence: object) -> bool:
        """Whether a command of its own really printed this."""
        quote = " ".join(str(evidence or "").split())
        return bool(quote) and any(quote in " ".join(output.split()) for output in self.seen)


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
