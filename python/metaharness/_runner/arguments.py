"""Turns a task's input into the arguments of an app's function."""

from __future__ import annotations

import contextlib
import inspect
import json
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .prompt import loosen, shown


def bind(function: Callable[..., Any], input: Any) -> tuple[list[Any], dict[str, Any]]:
    """Columns go to the parameters of their names, and then in order. Or the first takes all."""
    every = list(inspect.signature(function).parameters.values())
    named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [p.name for p in named if p.default is p.empty]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
    columns = input if isinstance(input, dict) else {}
    by_name = {loosen(name): name for name in columns}
    matched = {p.name: by_name[loosen(p.name)] for p in named if loosen(p.name) in by_name}
    unmatched = [name for name in required if name not in matched]
    if list(columns) == ["message", "history"]:  # of a log, where `history` may have a default
        unmatched = [p.name for p in named[:2] if p.name not in matched]
    spare = [name for name in columns if name not in matched.values()]
    if unmatched and len(unmatched) == len(spare) and (matched or len(spare) > 1):
        matched.update(zip(unmatched, spare))
    if columns and matched.keys() >= set(required) and (matched or takes_any and not named):
        values = {name: columns[column] for name, column in matched.items()}
        rest = {name: columns[name] for name in columns if name not in matched.values()}
        return call_form(function, named, values, rest if takes_any else {})
    if len(required) > 1:
        given = f"the columns {', '.join(columns)}" if columns else "one value"
        raise TypeError(
            f"the entry takes {', '.join(required)}, and the input is {given}; "
            "in tasks.input, name a column for each parameter"
        )
    if named:
        return call_form(function, named, {(required or [named[0].name])[0]: input}, {})
    return ([] if input is None else [input]), {}


def call_form(
    function: Any, parameters: list[Parameter], values: dict[str, Any], rest: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    hints = {}
    with contextlib.suppress(NameError, TypeError):
        hints = typing.get_type_hints(function)
    arguments, named = [], dict(rest)
    for p in parameters:
        # An empty cell leaves a default in force.
        if p.name not in values or values[p.name] is None and p.default is not p.empty:
            continue
        value = typed(values[p.name], hints.get(p.name))
        # A decorator may hide the names, so the first goes by its place.
        if p.kind is p.POSITIONAL_ONLY or p is parameters[0] and p.kind is not p.KEYWORD_ONLY:
            arguments.append(value)
        else:
            named[p.name] = value
    return arguments, named


def typed(value: Any, hint: Any) -> Any:
    """A spreadsheet's cells are all text, and an empty one is None."""
    choices = typing.get_args(hint)
    if len(choices) == 2 and type(None) in choices:
        [hint] = [choice for choice in choices if choice is not type(None)]
        return None if value is None else typed(value, hint)
    if hint is str and not isinstance(value, str):
        return shown(value)
    if isinstance(value, str) and hint in (int, float):
        return hint(value)
    if isinstance(value, str) and hint is bool:
        return value.strip().lower() in ("true", "yes", "1")
    if isinstance(value, str) and (typing.get_origin(hint) or hint) in (list, dict):
        return json.loads(value)
    is_model = isinstance(value, dict) and hasattr(hint, "model_validate")
    return hint.model_validate(value) if is_model else value
