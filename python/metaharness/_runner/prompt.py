"""Fills in a prompt's `{placeholders}`. `src/domain/app/prompt.rs` checks them by the same rule."""

from __future__ import annotations

import json
import re
from typing import Any

from .calls import Json

PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w -]*?) *\}\}|\{([^\W\d][\w -]*)\}")
ESCAPED_BRACE = re.compile(r"\{\{|\}\}")


def messages(prompt: str, input: Any) -> list[Json]:
    """With no placeholder, or for a conversation, the prompt is the system's message."""
    system = {"role": "system", "content": prompt}
    if isinstance(input, list) and input and isinstance(input[0], dict) and "role" in input[0]:
        return [system, *input]
    files = files_in(input)
    if PLACEHOLDER.search(prompt):
        said, text = [], filled(prompt, input)
    else:
        said, text = [system], shown(input)
    return [*said, {"role": "user", "content": [*files, text] if files else text}]


def filled(prompt: str, input: Any) -> str:
    fields = {loosen(name): input[name] for name in input} if isinstance(input, dict) else {}
    # As for `str.format`, but not where a lone brace or a `{{name}}` shows that it is no such text.
    has_lone_brace = set("{}") & set(ESCAPED_BRACE.sub("", PLACEHOLDER.sub("", prompt)))
    is_format = not has_lone_brace and any(single for _, single in PLACEHOLDER.findall(prompt))

    def replace(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return shown(fields.get(loosen(name), input)) if name else found[0][0]

    pattern = PLACEHOLDER.pattern + (f"|{ESCAPED_BRACE.pattern}" if is_format else "")
    return re.sub(pattern, replace, prompt)


def shown(value: Any) -> str:
    if isinstance(value, dict) and not is_file(value):
        return "\n".join(f"{name}: {text}" for name in value if (text := shown(value[name])))
    if value is None or files_in(value):
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_file(value: Any) -> bool:
    kind = value.get("type") if isinstance(value, dict) else None
    return kind in ("image_url", "file") and isinstance(value.get(kind), dict)


def files_in(value: Any) -> list[Any]:
    if is_file(value):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [file for item in inner for file in files_in(item)]


def loosen(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()
