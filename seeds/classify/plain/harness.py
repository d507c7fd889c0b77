"""Show the model the labels and some labelled examples, and read a label from its reply."""

import difflib
import json
import math
import re
import unicodedata
from collections import Counter
from itertools import zip_longest
from typing import Any

INSTRUCTION = "Classify the text. Reply with one of these labels and nothing else:"

Example = dict[str, str]


def show(value: Any) -> str:
    """Several columns come as an object, and JSON may hold numbers or lists."""
    if isinstance(value, dict):
        return "\n".join(
            f"{name}: {show(part)}" for name, part in value.items() if part is not None
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold())


def spelling(text: str) -> str:
    """Folded as the scorer folds labels. Signs and accents stay: C++ is not C, nor A- A."""
    folded = re.sub(r"(?<=\d)\.0+\b", "", unicodedata.normalize("NFKC", text).casefold())
    folded = re.sub(r"(?<=\w)[_-]+(?=\w)|(?<!\d)[.,]|[.,](?!\d)|[\"'`*:;!?()。、]", " ", folded)
    return f" {' '.join(folded.split())} "


def first(expected: Any) -> str:
    """A list gives labels that are all acceptable."""
    return show(expected[0] if isinstance(expected, list) and expected else expected)


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.example_count: int = ctx.knob("examples", 4, [0, 4, 8, 16])
        self.pick: str = ctx.knob("pick", "similar", ["similar", "fixed"])
        self.offer: str = ctx.knob("offer", "all", ["all", "shown"])
        self.form: str = ctx.knob("form", "plain", ["plain", "chat"])

    def learn(self, given: list[dict[str, Any]]) -> None:
        examples = [{"input": show(e["input"]), "expected": first(e["expected"])} for e in given]
        self.examples = examples
        self.labels = sorted({example["expected"] for example in examples})
        self.reply_tokens = max([16, *(len(label.encode()) // 2 for label in self.labels)])
        self.index = [set(words(example["input"])) for example in examples]
        frequency = Counter(word for entry in self.index for word in entry)
        self.idf = {word: math.log(len(self.index) / n) for word, n in frequency.items()}
        # One example of each label in turn, so that a few cover as many labels as they can.
        by_label = [[e for e in examples if e["expected"] == label] for label in self.labels]
        self.fixed = [e for turn in zip_longest(*by_label) for e in turn if e is not None]

    def solve(self, input: Any) -> str:
        text = show(input)
        pool = self.retrieve(text) if self.pick == "similar" else self.fixed
        # The closest example goes last, where a small model heeds it most.
        shown = pool[: self.example_count][::-1]
        return self.read(self.ctx.llm(self.messages(text, shown), max_tokens=self.reply_tokens))

    def retrieve(self, text: str) -> list[Example]:
        """Rank the examples by the words they share with the text; rare words count for more."""
        asked = set(words(text))
        # fsum does not depend on a set's order, so ties break the same way in every process.
        scores = [
            math.fsum(self.idf[word] for word in asked & entry) / math.sqrt(len(entry) + 1)
            for entry in self.index
        ]
        return [self.examples[i] for i in sorted(range(len(scores)), key=lambda i: -scores[i])]

    def messages(self, text: str, shown: list[Example]) -> list[dict[str, str]]:
        labels = self.labels
        if self.offer == "shown" and shown:
            labels = sorted({example["expected"] for example in shown})
        instruction = f"{INSTRUCTION} {', '.join(labels)}"
        if self.form == "plain":
            solved = [f"Text: {e['input']}\nLabel: {e['expected']}" for e in shown]
            prompt = "\n\n".join([instruction, *solved, f"Text: {text}\nLabel:"])
            return [{"role": "user", "content": prompt}]
        turns = [{"role": "system", "content": instruction}]
        for example in shown:
            turns.append({"role": "user", "content": example["input"]})
            turns.append({"role": "assistant", "content": example["expected"]})
        return [*turns, {"role": "user", "content": text}]

    def read(self, reply: str) -> str:
        """Return the first label that the reply names, or else the one spelt most like it."""
        if reply.strip() in self.labels:
            return reply.strip()
        said = spelling(reply)
        spellings = {spelling(label): label for label in self.labels}
        for word, same in ((" yes ", " true "), (" no ", " false ")):
            if same in spellings:
                spellings.setdefault(word, spellings[same])
        named = [spelt for spelt in spellings if spelt in said]
        if named:
            # One label may begin another, so the longer wins a tie.
            return spellings[min(named, key=lambda s: (said.index(s), -len(s)))]
        if not said.strip():  # a guess would score by luck
            return ""
        return spellings[difflib.get_close_matches(said, spellings, n=1, cutoff=0)[0]]
