"""Reads a request field by field, so that a translation can lose none."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

# These change a price and no reply, and the other APIs cache unasked.
CACHE_HINTS = ("cache_control", "prompt_cache_key", "prompt_cache_retention")


class Untranslatable(ValueError):
    """Its text names a field that the other API has no place for."""


class Fields:
    """An object of a request. Whatever is not taken within the `with` block is refused."""

    def __init__(self, value: Json, path: str = "") -> None:
        self._left = present(value)
        self._prefix = f"{path}." if path else ""
        self.drop(*CACHE_HINTS)

    def __enter__(self) -> Fields:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        left = [name for name, value in self._left.items() if value not in ([], {})]
        if left and not error:
            raise self.refusal(left[0])

    def take(self, name: str, default: Any = None) -> Any:
        return self._left.pop(name, default)

    def take_all(self, *names: str) -> Json:
        return {name: self._left.pop(name) for name in names if name in self._left}

    def inner(self, name: str) -> Fields:
        return Fields(self.take(name, {}), self._prefix + name)

    def drop(self, *names: str) -> None:
        """For what no model reads."""
        self.take_all(*names)

    def only(self, name: str, *usual: Any) -> None:
        """For a field that can be left out if it asks for what happens anyway."""
        if name in self._left and self._left.pop(name) not in usual:
            raise self.refusal(name)

    def refusal(self, name: str, value: Any = None) -> Untranslatable:
        return Untranslatable(f"`{self._prefix}{name}`" + (f" of `{value}`" if value else ""))


def present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def as_parts(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None, path: str) -> str:
    """For a place that takes text alone."""
    texts = []
    for part in as_parts(content):
        with Fields(part, path) as fields:
            if (kind := fields.take("type")) not in ("text", "input_text", "output_text"):
                raise fields.refusal("type", kind)
            fields.drop("annotations", "logprobs", "parsed", "parsed_output")
            texts.append(fields.take("text", ""))
    return "".join(texts)
