"""Grade a packing in exact fractions. With a tolerance, a search learns to overlap by that much."""

import json
import math
import sys
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

COUNT = 26


class Circle(NamedTuple):
    x: Fraction
    y: Fraction
    radius: Fraction


class Invalid(Exception):
    """The answer is not a packing. The message goes to the agents."""


def read_circle(index: int, entry: object) -> Circle:
    if not isinstance(entry, list) or len(entry) != 3:
        raise Invalid(f"circle {index} is not a list [x, y, radius]")
    for name, value in zip(Circle._fields, entry):
        # Not isinstance, to which `true` is an int. NaN fails the comparison.
        if type(value) not in (int, float) or not 0 < value < 1:
            raise Invalid(f"circle {index}: {name} must be a number above 0 and below 1")
    return Circle(*map(Fraction, entry))


def read_packing(answer: object) -> list[Circle]:
    if not isinstance(answer, list):
        raise Invalid(f"the answer must be a list of {COUNT} circles, each [x, y, radius]")
    if len(answer) != COUNT:
        raise Invalid(f"the answer has {len(answer)} circles, not {COUNT}")
    circles = [read_circle(index, entry) for index, entry in enumerate(answer)]

    for index, (x, y, radius) in enumerate(circles):
        for side, room in [("left", x), ("right", 1 - x), ("bottom", y), ("top", 1 - y)]:
            if radius > room:
                excess = float(radius - room)
                raise Invalid(f"circle {index} crosses the {side} side by {excess:.3g}")

    for (i, a), (j, b) in combinations(enumerate(circles), 2):
        reach = a.radius + b.radius
        squared = (a.x - b.x) ** 2 + (a.y - b.y) ** 2
        if squared < reach**2:
            # Subtracting the rounded distance would show a tiny overlap as 0.
            depth = float((reach**2 - squared) / (reach + Fraction(math.sqrt(squared))))
            raise Invalid(f"circles {i} and {j} overlap by {depth:.3g}")
    return circles


def grade(line: bytes) -> dict[str, object]:
    try:
        radii = [circle.radius for circle in read_packing(json.loads(line)["answer"])]
    except Invalid as violation:
        return {"score": 0, "feedback": f"Invalid: {violation}."}
    except (ValueError, RecursionError):
        return {"score": 0, "feedback": "Invalid: the answer is too deep or too long to read."}
    return {
        "score": float(sum(radii)),
        "feedback": f"Valid. Radii run from {float(min(radii)):.4f} to {float(max(radii)):.4f}.",
    }


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        print(json.dumps(grade(line)), flush=True)
