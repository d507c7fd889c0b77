"""Ask the model for a Python function. The scorer takes the code out of its reply."""

import json
from typing import Any

INSTRUCTIONS = {
    "direct": "Write the Python that is asked for. Reply with the whole code, in one code block.",
    "plan": "Say in two lines how you will do it. Then give the whole Python, in one code block.",
}


def show(value: Any) -> str:
    """Several columns come as an object, and JSON may hold numbers or lists."""
    if isinstance(value, dict):
        return "\n".join(
            f"{name}: {show(part)}" for name, part in value.items() if part is not None
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.style: str = ctx.knob("style", "direct", list(INSTRUCTIONS))
        self.reply_tokens: int = ctx.knob("reply_tokens", 768, [384, 768, 1536])

    def solve(self, task: Any) -> str:
        messages = [
            {"role": "system", "content": INSTRUCTIONS[self.style]},
            {"role": "user", "content": show(task)},
        ]
        reply: str = self.ctx.llm(messages, max_tokens=self.reply_tokens)
        return reply
