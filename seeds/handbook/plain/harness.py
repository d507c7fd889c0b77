"""Find the part of the handbook that best matches a question, and ask the model to answer."""

import json
import math
import re
from collections import Counter
from typing import Any

INSTRUCTION = "Answer the question from the handbook excerpt, in a few words."
# Rare in the handbook, so IDF alone would take them for clues.
QUESTION_WORDS = {"how", "what", "when", "where", "which", "who", "do", "does", "can", "i", "my"}


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower())) - QUESTION_WORDS


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        unit: str = ctx.knob("unit", "passage", ["passage", "sentence"])
        self.count: int = ctx.knob("count", 1, [1, 2])
        self.example_count: int = ctx.knob("examples", 0, [0, 2, 4])
        self.form: str = ctx.knob("form", "plain", ["plain", "chat"])
        self.reply_tokens: int = ctx.knob("reply_tokens", 24, [8, 12, 24])
        self.shown: list[tuple[str, str]] = []

        # Each excerpt carries its title, since a sentence alone may not say what it is about.
        self.excerpts: list[str] = []
        for line in (ctx.resources / "handbook.jsonl").read_text(encoding="utf-8").splitlines():
            passage = json.loads(line)
            text = passage["text"]
            parts = re.split(r"(?<=[.!?])\s+", text) if unit == "sentence" else [text]
            self.excerpts += [f"{passage['title']}: {part}" for part in parts]

        self.index = [words(excerpt) for excerpt in self.excerpts]
        frequency = Counter(word for entry in self.index for word in entry)
        self.idf = {word: math.log(len(self.index) / n) for word, n in frequency.items()}

    def learn(self, examples: list[dict[str, str]]) -> None:
        """Pick the examples to show. They never vary, so all prompts share a prefix."""
        # An example whose excerpt lacks its answer would teach the model to guess.
        usable = [
            (self.pose(example["input"]), example["expected"])
            for example in examples
            if any(example["expected"] in excerpt for excerpt in self.retrieve(example["input"]))
        ]
        # Neighbouring examples ask about one section, so take them from across the list.
        step = max(1, len(usable) // max(1, self.example_count))
        self.shown = usable[::step][: self.example_count]

    def solve(self, question: str) -> str:
        reply: str = self.ctx.llm(self.messages(question), max_tokens=self.reply_tokens)
        return reply.strip()

    def retrieve(self, question: str) -> list[str]:
        """Return the excerpts that share the most with the question; rare words count for more."""
        asked = words(question)
        # fsum does not depend on a set's order, so ties break the same way in every process.
        scores = [math.fsum(self.idf[word] for word in asked & entry) for entry in self.index]
        ranked = sorted(range(len(scores)), key=lambda i: -scores[i])
        return [self.excerpts[i] for i in ranked[: self.count]]

    def pose(self, question: str) -> str:
        context = "\n".join(self.retrieve(question))
        return f"Excerpt: {context}\nQuestion: {question}"

    def messages(self, question: str) -> list[dict[str, str]]:
        if self.form == "plain":
            solved = [f"{posed}\nAnswer: {answer}" for posed, answer in self.shown]
            prompt = "\n\n".join([INSTRUCTION, *solved, f"{self.pose(question)}\nAnswer:"])
            return [{"role": "user", "content": prompt}]
        turns = [{"role": "system", "content": INSTRUCTION}]
        for posed, answer in self.shown:
            turns += [{"role": "user", "content": posed}, {"role": "assistant", "content": answer}]
        return [*turns, {"role": "user", "content": self.pose(question)}]
