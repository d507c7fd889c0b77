"""Runs a seed several times on each task, and answers with its commonest answer."""

import importlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

VOTES = int(Path(__file__).with_name("control_votes.txt").read_text())
TEMPERATURE = 0.7


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.samples, chat = False, ctx.chat

        def sample(
            messages: Any,
            tools: Any = None,
            max_tokens: Any = None,
            temperature: Any = None,
            *rest: Any,
            **named: Any,
        ) -> Any:
            temperature = temperature or (TEMPERATURE if self.samples else temperature)
            return chat(messages, tools, max_tokens, temperature, *rest, **named)

        ctx.chat = sample
        self.seed = importlib.import_module("control_seed").Harness(ctx)
        if hasattr(self.seed, "learn"):
            self.learn = self.seed.learn

    def solve(self, input: Any) -> Any:
        """The first vote is the seed's usual answer, and wins a tie."""
        answers = [self.seed.solve(input)]
        self.samples = True
        answers += [self.seed.solve(input) for _ in range(VOTES - 1)]
        ballots = [ballot(answer) for answer in answers]
        return answers[ballots.index(Counter(ballots).most_common(1)[0][0])]


def ballot(answer: Any) -> str:
    text = answer if isinstance(answer, str) else json.dumps(answer, sort_keys=True, default=str)
    return " ".join(text.casefold().split()).rstrip(".")
