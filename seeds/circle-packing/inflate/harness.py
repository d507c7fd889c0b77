"""Inflate the circles while their overlaps push them apart, then shrink them until they fit."""

import math
import random
from itertools import combinations
from typing import Any

COUNT = 26
# The verifier is exact, so leave room for rounding.
MARGIN = 1e-12
# Circles in each row of a starting layout.
ROWS = {"rows": [5, 5, 6, 5, 5], "staggered": [4, 5, 4, 5, 4, 4]}

Circle = list[float]  # x, y, radius


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.layout: str = ctx.knob("layout", "random", ["random", *ROWS])
        self.starts: int = ctx.knob("starts", 4, [1, 4, 12])
        self.steps: int = ctx.knob("steps", 1500, [500, 1500, 4000])
        self.pressure: float = ctx.knob("pressure", 0.02, [0.005, 0.02, 0.08])
        self.momentum: float = ctx.knob("momentum", 0.8, [0.5, 0.8, 0.95])
        self.shake: float = ctx.knob("shake", 0.0, [0.0, 0.1, 0.3])

    def solve(self, _: None) -> list[Circle]:
        packings = []
        for start in range(self.starts):
            chance = random.Random(start)
            packings.append(fit(self.inflate(self.place(chance), chance)))
            self.ctx.log({"start": start, "sum": total(packings[-1])})
        return max(packings, key=total)

    def place(self, chance: random.Random) -> list[Circle]:
        if self.layout == "random":
            return [[chance.random(), chance.random(), 0.05] for _ in range(COUNT)]
        rows = ROWS[self.layout]
        # The noise breaks the symmetry, which the forces alone would keep.
        return [
            [chance.gauss((i + 0.5) / n, 0.03), chance.gauss((row + 0.5) / len(rows), 0.03), 0.05]
            for row, n in enumerate(rows)
            for i in range(n)
        ]

    def inflate(self, circles: list[Circle], chance: random.Random) -> list[Circle]:
        """Overlaps are in proportion to the pressure, so let it fall, to a thousandth."""
        velocities = [[0.0, 0.0, 0.0] for _ in circles]
        for step in range(self.steps):
            pressure = self.pressure * 0.001 ** (step / self.steps)
            for circle, velocity, force in zip(circles, velocities, forces(circles, pressure)):
                for axis in range(3):
                    velocity[axis] = self.momentum * velocity[axis] + 0.1 * force[axis]
                    circle[axis] += velocity[axis] + self.shake * pressure * chance.uniform(-1, 1)
                circle[2] = max(circle[2], 0.01)
        return circles


def total(circles: list[Circle]) -> float:
    return sum(radius for _, _, radius in circles)


def forces(circles: list[Circle], pressure: float) -> list[list[float]]:
    """The push on each x, y and radius. Every overlap is a spring."""
    pushes = []
    for x, y, r in circles:
        left, right, bottom, top = (max(0.0, r - room) for room in (x, 1 - x, y, 1 - y))
        pushes.append([left - right, bottom - top, pressure - left - right - bottom - top])
    for (a, on_a), (b, on_b) in combinations(zip(circles, pushes), 2):
        dx, dy = a[0] - b[0], a[1] - b[1]
        distance = math.hypot(dx, dy)
        overlap = a[2] + b[2] - distance
        if overlap > 0 and distance > 0:
            for axis, part in enumerate((dx, dy)):
                on_a[axis] += overlap * part / distance
                on_b[axis] -= overlap * part / distance
            on_a[2] -= overlap
            on_b[2] -= overlap
    return pushes


def fit(circles: list[Circle]) -> list[Circle]:
    """Shrink the circles out of the sides and each other. Shrinking makes no new overlap."""
    fitted = []
    for x, y, radius in circles:
        x, y = (min(max(value, 0.001), 0.999) for value in (x, y))
        fitted.append([x, y, min(radius, x, 1 - x, y, 1 - y)])
    for a, b in combinations(fitted, 2):
        scale = min(1.0, math.dist(a[:2], b[:2]) / (a[2] + b[2]))
        a[2] *= scale
        b[2] *= scale
    return [[x, y, radius - MARGIN] for x, y, radius in fitted]
