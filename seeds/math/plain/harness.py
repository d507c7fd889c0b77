"""Ask the model to solve a word problem, after some solved ones, and pick out its answer."""

import json
import re
from collections import Counter
from typing import Any

INSTRUCTIONS = {
    "steps": "Solve the problem in a few short steps. End with 'Answer:' and the number.",
    "direct": "Solve the problem. Reply with the number only.",
}
MARK = r"(?i)answer(?: is(?!,)|\W{0,2}:)|####"

Example = dict[str, str]


def show(value: Any) -> str:
    """Several columns come as an object, and JSON may hold numbers or lists."""
    if isinstance(value, dict):
        return "\n".join(
            f"{name}: {show(part)}" for name, part in value.items() if part is not None
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+", text.lower()))


def final_number(text: str) -> str:
    """Return the part of the text that gives its answer. The scorer reads the number in it."""
    if "\\boxed{" in text:
        return text[text.rindex("\\boxed{") :].splitlines()[0]
    text = re.sub(rf"(?i)({MARK[4:]})[\s*:]*\n", r"\1 ", text)  # the number may be on the next line
    lines = [line for line in text.splitlines() if any(c.isnumeric() for c in line)]
    marked = [parts[-1] for line in lines if len(parts := re.split(MARK, line)) > 1]
    found: list[str] = [part for part in marked if any(c.isnumeric() for c in part)] or lines
    return found[-1].strip(" *").removesuffix(".") if found else ""


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.style: str = ctx.knob("style", "steps", list(INSTRUCTIONS))
        self.example_count: int = ctx.knob("examples", 2, [0, 2, 4])
        self.pick: str = ctx.knob("pick", "fixed", ["fixed", "similar"])
        self.reply_tokens: int = ctx.knob("reply_tokens", 128, [48, 128, 320])
        self.votes: int = ctx.knob("votes", 1, [1, 3])
        self.examples: list[Example] = []

    def learn(self, examples: list[dict[str, Any]]) -> None:
        self.examples = [{key: show(value) for key, value in e.items()} for e in examples]

    def solve(self, problem: Any) -> str:
        messages = self.messages(show(problem))
        # The first vote is greedy and wins a tie. The others sample, each at its own temperature.
        replies = [
            self.ctx.llm(messages, max_tokens=self.reply_tokens, temperature=0.4 * vote)
            for vote in range(self.votes)
        ]
        tally = Counter(number for number in map(final_number, replies) if number)
        return tally.most_common(1)[0][0] if tally else ""

    def choose(self, problem: str) -> list[Example]:
        if self.pick == "fixed":
            # Neighbouring examples may be of one kind, so take them from across the list.
            step = max(1, len(self.examples) // max(1, self.example_count))
            return self.examples[::step][: self.example_count]
        asked = words(problem)

        def likeness(example: Example) -> float:
            theirs = words(example["input"])
            return len(asked & theirs) / max(1, len(asked | theirs))

        # The closest example goes last, where a small model heeds it most.
        return sorted(self.examples, key=likeness, reverse=True)[: self.example_count][::-1]

    def solution(self, expected: str) -> str:
        if self.style == "direct":
            return final_number(expected)
        # GSM8K marks its answers with #### and repeats each sum between << and >>.
        return re.sub(r"<<.*?>>", "", expected).replace("####", "Answer:")

    def messages(self, problem: str) -> list[dict[str, str]]:
        turns = [{"role": "system", "content": INSTRUCTIONS[self.style]}]
        for example in self.choose(problem):
            turns.append({"role": "user", "content": example["input"]})
            turns.append({"role": "assistant", "content": self.solution(example["expected"])})
        return [*turns, {"role": "user", "content": problem}]
