"""Show the model some solved examples, and take its reply as the answer."""

import json
import math
import re
from collections import Counter
from typing import Any

TEXT = "Reply with the answer alone, as briefly as you can."
FIELDS = "Reply with one JSON object and nothing else. Its fields are:"


def show(value: Any) -> str:
    """Several columns come as an object, and JSON may hold numbers or lists."""
    if isinstance(value, dict):
        return "\n".join(
            f"{name}: {show(part)}" for name, part in value.items() if part is not None
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def written(expected: Any) -> str:
    """An answer as the model should write it. A list gives answers that are all acceptable."""
    if isinstance(expected, dict) and "answer_start" in expected:  # SQuAD's spans
        expected = expected["text"]
    answer = expected[0] if isinstance(expected, list) and expected else expected
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


def fields(answer: str) -> list[str]:
    try:
        value = json.loads(answer)
    except ValueError:
        return []
    return list(value) if isinstance(value, dict) else []


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.example_count: int = ctx.knob("examples", 3, [0, 1, 3, 6])
        self.pick: str = ctx.knob("pick", "similar", ["similar", "fixed"])
        self.form: str = ctx.knob("form", "chat", ["chat", "plain"])

    def learn(self, examples: list[dict[str, Any]]) -> None:
        self.examples = [(show(e["input"]), written(e["expected"])) for e in examples]
        self.index = [words(text) for text, _ in self.examples]
        frequency = Counter(word for entry in self.index for word in entry)
        self.idf = {word: math.log(len(self.index) / n) for word, n in frequency.items()}
        names = dict.fromkeys(name for _, answer in self.examples for name in fields(answer))
        self.instruction = f"{FIELDS} {', '.join(names)}" if names else TEXT
        # A token is seldom shorter than two characters, so this leaves room for the longest answer.
        self.reply_tokens = 16 + max((len(answer) for _, answer in self.examples), default=200) // 2

    def solve(self, input: Any) -> str:
        text = show(input)
        pool = self.retrieve(text) if self.pick == "similar" else self.examples
        # The closest example goes last, where a small model heeds it most.
        messages = self.messages(text, pool[: self.example_count][::-1])
        reply: str = self.ctx.llm(messages, max_tokens=self.reply_tokens, stop="\nInput:")
        fenced = re.fullmatch(r"(?s)```\w*\n(.*?)\s*```", reply.strip())
        return fenced[1] if fenced else reply.strip()

    def retrieve(self, text: str) -> list[tuple[str, str]]:
        """Rank the examples by the words they share with the text; rare words count for more."""
        asked = words(text)
        scores = [
            math.fsum(self.idf[word] for word in asked & entry) / math.sqrt(len(entry) + 1)
            for entry in self.index
        ]
        return [self.examples[i] for i in sorted(range(len(scores)), key=lambda i: -scores[i])]

    def messages(self, text: str, shown: list[tuple[str, str]]) -> list[dict[str, str]]:
        if self.form == "plain":
            solved = [f"Input: {asked}\nAnswer: {answer}" for asked, answer in shown]
            prompt = "\n\n".join([self.instruction, *solved, f"Input: {text}\nAnswer:"])
            return [{"role": "user", "content": prompt}]
        turns = [{"role": "system", "content": self.instruction}]
        for asked, answer in shown:
            turns += [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
        return [*turns, {"role": "user", "content": text}]
