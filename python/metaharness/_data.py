"""Examples in memory, as the files that `metaharness init` reads."""

from __future__ import annotations

import datetime
import decimal
import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from ._errors import InputError

StrPath = str | os.PathLike[str]


class Frame(Protocol):
    """A pandas frame."""

    def to_dict(self, *arguments: Any, **options: Any) -> Any: ...


Rows = Iterable[Mapping[str, Any]] | Frame
Data = StrPath | Rows | Mapping[str, Rows]


def as_files(data: Rows | Mapping[str, Rows]) -> dict[str, bytes]:
    """A mapping, such as a Hugging Face `DatasetDict`, makes a file for each split."""
    splits = data if isinstance(data, Mapping) else {"examples": data}
    if not all(str(name).isidentifier() for name in splits):
        raise InputError("the keys of `data` must name splits, such as train and test")
    return {f"{name}.jsonl": b"".join(map(as_line, rows_of(rows))) for name, rows in splits.items()}


def rows_of(table: Any) -> Iterable[Any]:
    if hasattr(table, "features"):
        return with_label_names(table)
    if hasattr(table, "notna"):
        if not table.columns.is_unique:
            raise InputError("two columns of `data` have the same name; rename one")
        return list(table.astype(object).where(table.notna(), None).to_dict("records"))
    if not isinstance(table, Iterable):
        raise InputError(f"`data` must be a path, a list of dicts or a table, not {table!r:.60}")
    return table


def with_label_names(dataset: Any) -> Iterable[Any]:
    """A Hugging Face data set keeps a class as a number, which would tell a model nothing."""

    def named(value: Any, feature: Any) -> Any:
        if isinstance(value, list):
            return [named(item, getattr(feature, "feature", None)) for item in value]
        if value is None or not hasattr(feature, "int2str"):
            return value
        return feature.int2str(value) if value >= 0 else None

    features = dataset.features or {}
    for row in dataset.with_format(None):
        yield {column: named(value, features.get(column)) for column, value in row.items()}


def as_line(row: Any) -> bytes:
    if not isinstance(row, Mapping):
        raise InputError(
            f'each row of `data` must be a dict, such as {{"input": ..., "expected": ...}}, '
            f"not {row!r:.60}"
        )
    return json.dumps(plain(row), ensure_ascii=False).encode() + b"\n"


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, (str, int, type(None))):
        return value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, decimal.Decimal):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return plain(value.tolist())
    raise InputError(f"`data` holds a {type(value).__name__}; make it text, or drop its column")
