"""Show the model a task's images or PDFs with its text, and take its reply as the answer."""

import json
import re
from typing import Any

LABELS = "Reply with one of these labels and nothing else:"
FIELDS = "Reply with one JSON object and nothing else. Its fields are:"
TEXT = "Reply with the answer alone. Answers to other inputs were:"


def parts(value: Any) -> list[Any]:
    """A file is a content part. Several columns come as an object, several files as a list."""
    if isinstance(value, dict) and value.get("type") in ("image_url", "file"):
        return [value]
    if isinstance(value, dict):
        filled = {name: cell for name, cell in value.items() if cell is not None}
        return [part for name, cell in filled.items() for part in [f"\n{name}: ", *parts(cell)]]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [part for item in value for part in parts(item)]
    return [written(value)]


def written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def instruction(answers: list[str]) -> str:
    objects = [json.loads(answer) for answer in answers if is_object(answer)]
    if objects:
        return f"{FIELDS} {', '.join(dict.fromkeys(name for it in objects for name in it))}"
    distinct = sorted(set(answers))
    if len(distinct) * 2 <= len(answers):
        return f"{LABELS} {', '.join(distinct)}"
    return "\n".join([TEXT, *answers[:3]])


def is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        # An example costs as much as the task, as its file is read again.
        self.example_count: int = ctx.knob("examples", 0, [0, 1, 3])

    def learn(self, examples: list[dict[str, Any]]) -> None:
        answers = [written(example["expected"]) for example in examples]
        self.turns: list[dict[str, Any]] = [{"role": "system", "content": instruction(answers)}]
        for example, answer in zip(examples[: self.example_count], answers):
            self.turns.append({"role": "user", "content": parts(example["input"])})
            self.turns.append({"role": "assistant", "content": answer})
        # A token is seldom shorter than two characters, so this leaves room for the longest answer.
        self.reply_tokens = 16 + max(map(len, answers), default=200) // 2

    def solve(self, input: Any) -> str:
        messages = [*self.turns, {"role": "user", "content": parts(input)}]
        reply: str = self.ctx.llm(messages, max_tokens=self.reply_tokens).strip()
        fenced = re.fullmatch(r"(?s)```\w*\n(.*?)\s*```", reply)
        return fenced[1] if fenced else reply
