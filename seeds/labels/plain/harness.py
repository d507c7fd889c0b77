"""Show the model the labels and some labelled examples, and have it name all that apply."""

import json
import re
from typing import Any

INSTRUCTION = "Reply with a JSON list of all the labels that apply to the text, from these:"


def show(value: Any) -> str:
    """Several columns come as an object, and JSON may hold numbers or lists."""
    if isinstance(value, dict):
        return "\n".join(
            f"{name}: {show(part)}" for name, part in value.items() if part is not None
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def labels_in(expected: Any) -> list[str]:
    """A table's cell holds its list as text."""
    if isinstance(expected, list):
        return [show(label) for label in expected]
    parts = re.split(r"[,;|\n\uff0c\u3001\uff1b\u060c]", show(expected).strip("[] "))
    return [label for part in parts if (label := part.strip(" '\""))]


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.example_count: int = ctx.knob("examples", 4, [0, 4, 8, 16])
        self.pick: str = ctx.knob("pick", "similar", ["similar", "fixed"])

    def learn(self, examples: list[dict[str, Any]]) -> None:
        self.examples = [(show(e["input"]), labels_in(e["expected"])) for e in examples]
        self.index = [words(text) for text, _ in self.examples]
        self.labels = sorted({label for _, labels in self.examples for label in labels})
        self.reply_tokens = 16 + max((len(show(it)) for _, it in self.examples), default=200)

    def solve(self, input: Any) -> str:
        """Return the list in the reply, or else all of it. The scorer reads either."""
        text = show(input)
        turns = [{"role": "system", "content": f"{INSTRUCTION} {', '.join(self.labels)}"}]
        # The closest example goes last, where a small model heeds it most.
        for asked, labels in self.choose(text)[::-1]:
            turns.append({"role": "user", "content": asked})
            turns.append({"role": "assistant", "content": show(labels)})
        turns.append({"role": "user", "content": text})
        reply: str = self.ctx.llm(turns, max_tokens=self.reply_tokens)
        listed = re.search(r"\[[^\[\]]*\]", reply)
        return listed[0] if listed else reply.strip()

    def choose(self, text: str) -> list[tuple[str, list[str]]]:
        asked = words(text)
        likeness = [len(asked & entry) / max(1, len(asked | entry)) for entry in self.index]
        order = list(range(len(self.examples)))
        if self.pick == "similar":
            order.sort(key=lambda place: -likeness[place])
        return [self.examples[place] for place in order[: self.example_count]]
