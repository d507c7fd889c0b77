"""Loads an answer's code, and does with it what the tests ask from their own sandbox."""

from __future__ import annotations

import operator
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .channel import take_streams
from .values import pack, unpack


def load(code: str) -> dict[str, Any]:
    """Return the functions and classes of the code, or of the first fenced block in it."""
    fenced = re.search(r"(?ms)^```[^\n]*\n(.*?)(?:^```|\Z)", code)
    module = sys.modules["solution"] = ModuleType("solution")
    exec(compile(fenced[1] if fenced else code, "solution.py", "exec"), vars(module))
    return {name: value for name, value in vars(module).items() if callable(value)}


OPERATIONS: dict[str, Callable[..., Any]] = {
    "load": load,
    "call": lambda function, arguments, named: function(*arguments, **named),
    "attribute": getattr,
    "item": operator.getitem,
    "length": len,
    "items": list,
    "next": next,
}


def main() -> None:
    host = take_streams()
    objects: list[Any] = []

    def refer(value: Any) -> int:
        objects.append(value)
        return len(objects) - 1

    while order := host.receive():
        arguments = unpack(order["arguments"], objects.__getitem__)
        try:
            host.send({"value": pack(OPERATIONS[order["do"]](*arguments), refer)})
        except Exception as error:
            kinds = [kind.__name__ for kind in type(error).__mro__]
            host.send({"raised": kinds, "message": str(error)})
