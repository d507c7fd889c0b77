"""Carries Python values between an answer and its tests, as JSON that cannot run code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


def pack(value: Any, refer: Callable[[Any], int]) -> list[Any]:
    """What is not a plain value stays where it is, and goes by the number that `refer` gives."""
    if value is None or isinstance(value, (bool, int, str)):
        return ["plain", value]
    if isinstance(value, float):
        return ["float", value.hex()]
    if isinstance(value, complex):
        return ["complex", repr(value)]
    if isinstance(value, (bytes, bytearray)):
        return ["bytes", value.hex()]
    if isinstance(value, dict):
        return ["dict", [[pack(key, refer), pack(item, refer)] for key, item in value.items()]]
    for name, kind in COLLECTIONS.items():
        if isinstance(value, kind):
            return [name, [pack(item, refer) for item in value]]
    return ["object", refer(value)]


def unpack(packed: list[Any], resolve: Callable[[int], Any]) -> Any:
    kind, content = packed
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](unpack(item, resolve) for item in content)
    if kind == "dict":
        return {unpack(key, resolve): unpack(item, resolve) for key, item in content}
    readers: dict[str, Callable[[Any], Any]] = {
        "plain": lambda plain: plain,
        "float": float.fromhex,
        "complex": complex,
        "bytes": bytes.fromhex,
        "object": resolve,
    }
    return readers[kind](content)
