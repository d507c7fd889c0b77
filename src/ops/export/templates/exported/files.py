"""Turns the paths in an input into the content parts that the harness was measured on."""

from __future__ import annotations

import base64
import re
from pathlib import Path
from typing import Any

from .models import SETTINGS

SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF",
}


def with_parts(input: Any, folder: Path = Path()) -> Any:
    """Each of the input's file columns holds a path from `folder`, or a list of them."""
    for field in SETTINGS["file_fields"]:
        if not field:
            input = part(input, folder)
        elif field in input:
            input = {**input, field: part(input[field], folder)}
    return input


def part(path: Any, folder: Path) -> Any:
    if isinstance(path, list):
        return [part(each, folder) for each in path]
    if not isinstance(path, (str, Path)):
        return path
    data = (folder / path).read_bytes()
    kind = next((kind for kind, start in SIGNATURES.items() if re.match(start, data, re.S)), None)
    if kind is None:
        raise OSError(f"{path} is not PNG, JPEG, GIF, WebP or PDF; convert it")
    url = f"data:{kind};base64,{base64.b64encode(data).decode()}"
    if kind == "application/pdf":
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}
