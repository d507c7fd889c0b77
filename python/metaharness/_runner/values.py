"""Carries Python values between an answer and its judge, as JSON that cannot run code."""

from __future__ import annotations

import base64
import collections
import datetime
import decimal
import fractions
import importlib
import sys
from collections.abc import Callable, Iterable
from typing import Any

COLLECTIONS: dict[str, Any] = {
    kind.__name__: kind for kind in (list, tuple, set, frozenset, collections.deque)
}

MAPPINGS: dict[str, Any] = {
    kind.__name__: kind for kind in (dict, collections.Counter, collections.OrderedDict)
}

# The kinds that go as text: each one's class, and how it is written and read.
TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "int": (int, hex, lambda text: int(text, 16)),
    "float": (float, float.hex, float.fromhex),
    "complex": (complex, lambda number: repr(complex(number)), complex),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "bytearray": (bytearray, bytearray.hex, bytearray.fromhex),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "fraction": (fractions.Fraction, str, fractions.Fraction),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
}
KEYS: type[Iterable[Any]] = type({}.keys())


def pack(value: Any, refer: Callable[[Any], list[Any]]) -> list[Any]:
    """What is not a plain value stays where it is, and goes as `refer` names it."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and not value.dtype.hasobject:
        shape = value.shape if isinstance(value, numpy.ndarray) else None
        return ["array", [value.dtype.str, shape, base64.b64encode(value.tobytes()).decode()]]
    if value is None or isinstance(value, (bool, str)):
        return ["plain", value]
    if isinstance(value, range):
        return ["range", [value.start, value.stop, value.step]]
    if isinstance(value, datetime.timedelta):
        return ["timedelta", [value.days, value.seconds, value.microseconds]]
    if isinstance(value, KEYS):
        return ["keys", [pack(key, refer) for key in value]]
    if isinstance(value, dict):
        name = type(value).__name__
        return [
            name if name in MAPPINGS else "dict",
            [[pack(key, refer), pack(item, refer)] for key, item in value.items()],
        ]
    if isinstance(value, tuple) and (fields := getattr(value, "_fields", None)):
        return ["namedtuple", [fields, [pack(item, refer) for item in value]]]
    for name, kind in COLLECTIONS.items():
        if isinstance(value, kind):
            return [name, [pack(item, refer) for item in value]]
    for name, (kind, write, _) in TEXTS.items():
        if isinstance(value, kind):
            return [name, write(value)]
    return refer(value)


def unpack(packed: list[Any], resolve: Callable[[str, int], Any]) -> Any:
    kind, content = packed
    if kind == "plain":
        return content
    if kind in TEXTS:
        return TEXTS[kind][2](content)
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](unpack(item, resolve) for item in content)
    if kind in MAPPINGS:
        return MAPPINGS[kind]({unpack(key, resolve): unpack(it, resolve) for key, it in content})
    if kind == "range":
        return range(*content)
    if kind == "timedelta":
        return datetime.timedelta(*content)
    if kind == "keys":
        return dict.fromkeys(unpack(key, resolve) for key in content).keys()
    if kind == "namedtuple":
        make: Any = collections.namedtuple
        return make("Tuple", content[0], rename=True)(*(unpack(i, resolve) for i in content[1]))
    if kind == "array":
        dtype, shape, data = content
        # It refuses a type that holds objects.
        flat = importlib.import_module("numpy").frombuffer(base64.b64decode(data), dtype)
        return flat[0] if shape is None else flat.reshape(shape).copy()
    return resolve(kind, content)


def update(value: Any, changed: Any) -> None:
    """Change an argument in place, as the function on the other side changed its copy."""
    if isinstance(value, (dict, set)):
        value.clear()
        value.update(changed)
    elif isinstance(value, collections.deque):
        value.clear()
        value.extend(changed)
    elif isinstance(value, (list, bytearray)) or hasattr(type(value), "dtype"):
        value[:] = changed
