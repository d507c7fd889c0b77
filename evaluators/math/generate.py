"""Write tasks.jsonl: word problems from model-written templates, the same on every run."""

# A template reads best on one line, however long.
# ruff: noqa: E501

import json
import operator
import random
from pathlib import Path

PER_TEMPLATE = 5
NAMES = ["Amara", "Bruno", "Chen", "Dalia", "Emil", "Farah", "Goran", "Hana", "Idris", "Juno"]
# Small, medium and large numbers, so that the arithmetic stays within a small model's reach.
RANGES = {"a": (2, 9), "b": (2, 9), "c": (2, 9), "m": (10, 30), "n": (10, 30), "x": (31, 99)}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

# Each formula is worked from left to right, with no precedence. P and Q are people.
TEMPLATES = [
    # One step.
    ("a + b", "{P} finds {a} shells in the morning and {b} after lunch. How many is that in all?"),
    ("m + a", "A tram carries {m} people. At a stop, {a} more get on. How many are on it now?"),
    ("m + n", "A choir has {m} altos and {n} tenors. How many singers is that?"),
    ("m + a", "{P} is {m}. {Q} is {a} years older. How old is {Q}?"),
    ("m + a", "After giving away {a} plums, {P} has {m}. How many did {P} have at first?"),
    ("x + m", "A kite flies {x} metres up, then climbs {m} metres. How high is it now?"),
    ("m - a", "There are {m} crows on a roof, and {a} fly off. How many stay?"),
    ("x - m", "A novel has {x} pages. {P} has read {m}. How many pages are left?"),
    ("m - n", "{P} scored {m} points and {Q} scored {n}. By how many points did {P} win?"),
    ("x - m", "A lamp costs ${x}. {P} has ${m}. How many more dollars does {P} need?"),
    ("m - a", "It was {m} degrees at noon and {a} degrees cooler at dusk. How warm was it then?"),
    ("a * b", "A tray holds {a} rows of {b} buns. How many buns does it hold?"),
    ("a * b", "One ferry ticket costs ${a}. How many dollars do {b} tickets cost?"),
    ("m * a", "{P} cycles {m} km a day. How many km is that in {a} days?"),
    ("a * 7", "A voyage lasts {a} weeks. How many days is that?"),
    ("m * 2", "{P} has {m} badges. {Q} has twice as many. How many does {Q} have?"),
    ("m / a", "{a} friends share {m} cherries equally. How many does each get?"),
    ("x / a", "A ribbon of {x} cm is cut into pieces of {a} cm. How many pieces are there?"),
    ("m / 2", "Half of the {m} boats in a harbour are blue. How many are blue?"),
    ("a * 12", "A cafe orders {a} dozen eggs. How many eggs is that?"),
    # One step, and a number that plays no part.
    ("a + b", "A farm has {a} goats, {m} apple trees and {b} pigs. How many animals has it?"),
    ("m - a", "{P}, who is {x}, bakes {m} pies and sells {a}. How many pies are unsold?"),
    ("a * b", "Room {x} has {a} tables with {b} chairs at each. How many chairs are there?"),
    ("m / a", "{P} pays ${x} for {m} bulbs and plants {a} in each pot. How many pots are used?"),
    # Two steps.
    ("a + b + c", "{P} sees {a} herons, {b} swans and {c} ducks. How many birds is that?"),
    ("m - a + b", "A bus has {m} riders. {a} get off and {b} get on. How many ride on?"),
    ("x - m - a", "{P} has ${x}, then spends ${m} on a hat and ${a} on tea. What is left?"),
    ("m + n - a", "{P} picks {m} pears and {Q} picks {n}. They eat {a}. How many remain?"),
    ("a * b + c", "{P} has {a} packs of {b} pens and {c} loose pens. How many pens is that?"),
    ("a * b - c", "A shop gets {a} crates of {b} melons, but {c} melons rot. How many are good?"),
    ("a * m + b", "A canoe costs ${m} an hour, plus a fee of ${b}. What do {a} hours cost?"),
    ("a + b * c", "Each vase gets {a} roses and {b} lilies. How many flowers fill {c} vases?"),
    ("m - a * b", "{P} earns ${m} a day and spends ${a} of it. What is saved in {b} days?"),
    ("m + n / a", "{m} girls and {n} boys form teams of {a}. How many teams are there?"),
    ("x - m / a", "Of {x} cards, {P} keeps {m} and deals the rest to {a} players. How many each?"),
    ("m / a * b", "{a} mugs cost ${m}. At that price, how many dollars do {b} mugs cost?"),
    ("m + a + m", "{P} has {m} coins and {Q} has {a} more than that. How many have they together?"),
    ("a * b + a", "A pup weighs {a} kg and a dog {b} times as much. How many kg do both weigh?"),
    ("m + a * 2", "A yard is {m} metres long and {a} wide. How many metres is it all round?"),
    ("a * 60 + m", "A hike takes {a} hours and {m} minutes. How many minutes is that?"),
    ("m / 2 - a", "{P} gives away half of {m} grapes and then eats {a}. How many are left?"),
    ("m - a / 2", "{P} doubles a number and adds {a}, which gives {m}. What was the number?"),
    ("a * b * c", "A shed has {a} racks of {b} boxes, with {c} jars in each box. How many jars?"),
    ("m + n / 2", "{P} swims {m} laps one day and {n} the next. What is the daily average?"),
    # Three steps.
    ("m + a - b + c", "A lift at floor {m} goes up {a}, down {b} and up {c}. Which floor now?"),
    ("x - m - a - b", "A tank of {x} litres loses {m}, then {a}, then {b}. How many remain?"),
    ("a * b + m - c", "{P} has {m} stamps, buys {a} sheets of {b} and uses {c}. How many now?"),
    ("a * b - c / 2", "{P} bakes {a} tins of {b} rolls, burns {c} and sells half the rest. How many sell?"),
    ("a + b * c + m", "{c} guests each order soup for ${a} and a tart for ${b}. With a tip of ${m}, what is paid?"),
    ("m * 2 - a + m", "{P} has {m} beads. {Q} has {a} fewer than twice that. How many in all?"),
    ("m + a * 2 - b", "A pond has {m} frogs. {a} join, the number doubles, then {b} leave. How many now?"),
    ("x - m / a + b", "A bill of ${x} is cut by ${m} and split {a} ways. {P} adds a tip of ${b}. What does {P} pay?"),
    ("a * m - n / b", "{a} sacks hold {m} kg each. {n} kg spill, and the rest fills {b} kg bags. How many bags?"),
    ("m / a * b - c", "{P} folds {m} cranes in {a} hours. At that pace {P} folds for {b} hours and loses {c}. How many are kept?"),
    ("m + n + x / 3", "Three parcels weigh {m}, {n} and {x} kg. What is their mean weight in kg?"),
    ("m - a / 2 + a", "Two planks total {m} feet. One is {a} feet longer. How long is the longer one?"),
    ("a * 12 - b - c", "{P} buys {a} dozen limes, juices {b} and slices {c}. How many stay whole?"),
    ("a * 7 * b + m", "{P} has ${m} and saves ${a} every day for {b} weeks. How much is there then?"),
    ("m + a * b - c", "Each of {b} benches needs {m} short screws and {a} long ones. {P} has {c} screws. How many more are needed?"),
    ("x - m / 2 - a", "A hall has {x} seats. {m} are broken, half the rest are booked, and {a} more are then taken. How many are free?"),
]  # fmt: skip


def work(formula: str, values: dict[str, int]) -> str:
    """Return the worked solution, or nothing if a step is not a whole number above one."""
    terms = formula.split()
    result, *operands = [values[term] if term in values else int(term) for term in terms[::2]]
    lines = []
    for sign, operand in zip(terms[1::2], operands):
        value = OPERATIONS[sign](result, operand)
        if value < 2 or value != int(value):
            return ""
        lines.append(f"{result} {sign} {operand} = {int(value)}")
        result = int(value)
    return "\n".join([*lines, f"Answer: {result}"])


def problems(formula: str, text: str) -> list[tuple[str, str]]:
    # A generator for each template, so that adding one changes no other's problems.
    chance = random.Random(text)
    by_solution: dict[str, str] = {}
    while len(by_solution) < PER_TEMPLATE:
        values = {name: chance.randint(*bounds) for name, bounds in RANGES.items()}
        first, second = chance.sample(NAMES, 2)
        if solution := work(formula, values):
            by_solution[solution] = text.format(P=first, Q=second, **values)
    return [(problem, solution) for solution, problem in by_solution.items()]


def main() -> None:
    lines = [
        json.dumps({"input": problem, "expected": solution, "group": f"template-{number:02}"})
        for number, (formula, text) in enumerate(TEMPLATES, start=1)
        for problem, solution in problems(formula, text)
    ]
    Path(__file__).with_name("tasks.jsonl").write_bytes("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
