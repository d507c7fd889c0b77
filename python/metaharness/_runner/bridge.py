"""Lets the code in one sandbox call the code in another: an answer, and what judges it.

Plain values cross as copies. Any other object stays where it is, and the other side gets a
`Remote` for it. Calls may nest, as when the answer calls back a function that it was passed.
"""

from __future__ import annotations

import builtins
import contextlib
import operator
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType, ModuleType, TracebackType
from typing import Any, Protocol

from .channel import Message
from .values import pack, unpack, update

Operations = dict[str, Callable[..., Any]]

# From any of these, all of a program can be reached.
INNARDS = (ModuleType, FrameType, CodeType, TracebackType)


def public_attribute(value: Any, name: str) -> Any:
    if name.startswith("_") or isinstance(found := getattr(value, name), INNARDS):
        raise AttributeError(f"{name} is closed to the answer")
    return found


def set_field(value: Any, name: str, new: Any) -> None:
    if isinstance(value, (type, FunctionType, *INNARDS)) or name not in vars(value):
        raise AttributeError(f"{name} is closed to the answer")
    setattr(value, name, new)


# What an answer may do with an object that it was handed.
GUARDED: Operations = {
    "call": lambda function, arguments, named: function(*arguments, **named),
    "attribute": public_attribute,
    "item": operator.getitem,
    "contains": operator.contains,
    "length": len,
    "truth": bool,
    "text": str,
    "iter": iter,
    "next": next,
}

# What may be done with the answer's own objects.
OPEN: Operations = {
    **GUARDED,
    "attribute": getattr,
    "set": setattr,
    "set item": operator.setitem,
    "equals": operator.eq,
    "is instance": isinstance,
}


class Link(Protocol):
    def send(self, message: Message) -> None: ...

    def receive(self) -> Message | None: ...


class Peer:
    """The other side. `link` gives the calling thread's way there."""

    def __init__(self, link: Callable[[], Link], operations: Operations) -> None:
        self.link = link
        self.operations = operations
        self.ours: dict[int, Any] = {}
        self.theirs: dict[int, Remote] = {}
        self.errors: dict[str, type[Exception]] = {}
        self.uses = 0

    def ask(self, operation: str, *arguments: Any) -> Any:
        link = self.link()
        link.send({"do": operation, "arguments": pack(arguments, self.refer)})
        while (reply := link.receive()) and "do" in reply:
            self.obey(reply, link)
        if reply is None:
            raise ConnectionError("the other sandbox has ended")
        if "raised" in reply:
            raise self.rebuild(reply["raised"], str(reply["message"]))
        for place, changed in reply["changed"] if operation == "call" else []:
            update(passed(arguments)[place], unpack(changed, self.resolve))
        return unpack(reply["value"], self.resolve)

    def serve(self) -> None:
        link = self.link()
        while order := link.receive():
            self.obey(order, link)

    def obey(self, order: Message, link: Link) -> None:
        try:
            arguments = unpack(order["arguments"], self.resolve)
            given = passed(arguments) if order["do"] == "call" else []
            before = [pack(argument, self.refer) for argument in given]
            value = pack(self.operations[order["do"]](*arguments), self.refer)
            after = enumerate(pack(argument, self.refer) for argument in given)
            link.send({"value": value, "changed": [(n, it) for n, it in after if it != before[n]]})
        except (Exception, SystemExit) as error:
            kinds = [kind.__name__ for kind in type(error).__mro__]
            link.send({"raised": kinds, "message": str(error)})

    def refer(self, value: Any) -> list[Any]:
        if isinstance(value, Remote):
            return ["yours", value._number]
        if isinstance(value, type) and issubclass(value, Exception):
            return ["error", [kind.__name__ for kind in value.__mro__]]
        self.ours[id(value)] = value
        return ["mine", id(value)]

    def resolve(self, owner: str, number: Any) -> Any:
        if owner == "error":
            return self.error_class(number)
        if owner == "yours":
            return self.ours[number]
        return self.theirs.setdefault(number, Remote(self, number))

    def error_class(self, lineage: list[Any]) -> type[Exception]:
        """Only an ordinary error: an answer that could raise SystemExit could end its tests."""
        if not lineage:
            return RuntimeError
        name, *bases = map(str, lineage)
        known = getattr(builtins, name, None)
        if isinstance(known, type):
            return known if issubclass(known, Exception) else RuntimeError
        if name not in self.errors:
            self.errors[name] = type(name, (self.error_class(bases),), {})
        return self.errors[name]

    def rebuild(self, lineage: list[Any], message: str) -> Exception:
        for start in range(len(lineage)):
            with contextlib.suppress(TypeError):  # some take more than a message
                return self.error_class(lineage[start:])(message)
        return RuntimeError(message)


def passed(call: Any) -> list[Any]:
    _, arguments, named = call
    return [*arguments, *named.values()]


class Remote:
    """An object on the other side. It equals no plain value, whatever it may claim."""

    _peer: Peer
    _number: int

    def __init__(self, peer: Peer, number: int) -> None:
        vars(self).update(_peer=peer, _number=number)

    def _do(self, operation: str, *arguments: Any) -> Any:
        self._peer.uses += 1
        return self._peer.ask(operation, self, *arguments)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._do("call", arguments, named)

    def __getattr__(self, name: str) -> Any:
        # Libraries probe for protocols, and some of those hand over raw memory.
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._do("attribute", name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._do("set", name, value)

    def __getitem__(self, key: Any) -> Any:
        return self._do("item", key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._do("set item", key, value)

    def __contains__(self, item: Any) -> bool:
        return bool(self._do("contains", item))

    def __len__(self) -> int:
        return int(self._do("length"))

    def __iter__(self) -> Any:
        return self._do("iter")

    def __next__(self) -> Any:
        return self._do("next")

    def __bool__(self) -> bool:
        return bool(self._do("truth"))

    def __str__(self) -> str:
        return str(self._do("text"))

    def __eq__(self, other: object) -> bool:
        can_ask = isinstance(other, Remote) and "equals" not in self._peer.operations
        return other is self or can_ask and bool(self._do("equals", other))

    def __hash__(self) -> int:
        return self._number

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, Remote) and bool(value._do("is instance", self))
