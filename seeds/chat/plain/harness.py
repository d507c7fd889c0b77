"""Continue the conversation under the system prompt, and take the reply as the answer."""

from pathlib import Path
from typing import Any

Message = dict[str, Any]


def conversation(input: Any) -> list[Message]:
    return input if isinstance(input, list) else [{"role": "user", "content": str(input)}]


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.example_count: int = ctx.knob("examples", 0, [0, 2, 4, 8])
        file = Path(__file__).with_name("system.md")
        rules = file.read_text(encoding="utf-8") if file.exists() else ""
        self.opening: list[Message] = [{"role": "system", "content": rules}] if rules else []

    def learn(self, examples: list[dict[str, Any]]) -> None:
        for example in examples[: self.example_count]:
            reply = {"role": "assistant", "content": str(example["expected"])}
            self.opening += [conversation(example["input"])[-1], reply]

    def solve(self, input: Any) -> str:
        messages = conversation(input)
        rules = [message for message in messages if message["role"] == "system"]
        turns = [message for message in messages if message["role"] != "system"]
        return str(self.ctx.llm([*rules, *self.opening, *turns]))
