"""The user's own program as a harness: a callable, a command, a prompt or a coding agent."""

from __future__ import annotations

import asyncio
import dataclasses
import enum
import importlib
import inspect
import json
import mimetypes
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from . import prompt
from .arguments import bind
from .calls import Json
from .context import Context

# Of a failed command's stderr, its error quotes this much of the end.
STDERR_CHARACTERS = 3_000


class App:
    def __init__(self, launch: Json, folder: Path, ctx: Context) -> None:
        self.launch, self.ctx = launch, ctx
        for name, value in launch["env"].items():
            # The gateway's address and key stay as they are.
            if not name.endswith(("_BASE_URL", "_API_BASE", "_API_KEY")) or name not in os.environ:
                os.environ[name] = value
        if launch["entry"]:
            self.function = load(launch["entry"], folder)
        elif launch["prompt"]:
            self.prompt = (folder / launch["prompt"]).read_text(encoding="utf-8-sig")

    def solve(self, input: Any) -> Any:
        if self.launch["is_agent"]:
            ran = self.ctx.act("agent", instruction=input)
            return {"done": ran["status"] == 0, "summary": ran["output"][-STDERR_CHARACTERS:]}
        if self.launch["entry"]:
            arguments, named = bind(self.function, self.with_paths(input))
            result = finished(self.function(*arguments, **named))
        elif self.launch["prompt"]:
            result = self.ctx.llm(prompt.messages(self.prompt, input))
        else:
            result = run(self.launch["command"], self.with_paths(input))
        return plain(pick(result, self.launch["output"]))

    def with_paths(self, value: Any) -> Any:
        """An app opens an image or a PDF by its path, as the row gave it."""
        if prompt.is_file(value):
            url = value["image_url"]["url"] if "image_url" in value else value["file"]["file_data"]
            suffix = mimetypes.guess_extension(mimetypes.guess_type(url)[0] or "")
            with tempfile.NamedTemporaryFile(suffix=suffix, delete=False) as file:
                file.write(self.ctx.file_bytes(value))
            return file.name
        if isinstance(value, dict) and "role" not in value:
            return {name: self.with_paths(field) for name, field in value.items()}
        return [self.with_paths(item) for item in value] if isinstance(value, list) else value


def load(entry: str, folder: Path) -> Any:
    module, _, path = entry.rpartition(":")
    sys.path[:0] = [str(root) for root in (folder, folder / "src") if root.is_dir()]
    if module.endswith(".py"):
        # As a script would, it finds the modules beside it; a package's go by their full names.
        file = folder / module
        root = next(above for above in file.parents if not (above / "__init__.py").exists())
        is_of_namespace = root == file.parent and re.search(rb"(?m)^\s*from \.", file.read_bytes())
        root = root if root.is_relative_to(folder) and not is_of_namespace else folder
        sys.path.insert(0, str(root))
        module = ".".join(file.relative_to(root).with_suffix("").parts)
    found = importlib.import_module(module.replace("/", "."))
    for name in path.split("."):
        is_method = inspect.isfunction(inspect.getattr_static(found, name, None))
        owner: Any = found
        found = getattr(owner() if inspect.isclass(found) and is_method else found, name)
    if not callable(found):
        raise TypeError(f"{entry} is a {type(found).__name__}, which cannot be called")
    return found


def finished(result: Any) -> Any:
    """What a coroutine returns, or all that a stream gives."""
    if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
        result = asyncio.run(awaited(result))
    if not isinstance(result, Iterator):
        return result
    pieces = [plain(piece) for piece in result if piece is not None]
    return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces


async def awaited(result: Any) -> Any:
    result = await result if inspect.isawaitable(result) else result
    return iter([piece async for piece in result]) if isinstance(result, AsyncIterator) else result


def run(command: list[str], input: Any) -> str:
    text = input if isinstance(input, str) else json.dumps(input, ensure_ascii=False)
    # Only a whole word: within one, it could be a part of a shell's script.
    command = [text if word == "{input}" else word for word in command]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    said = done.stderr.decode(errors="replace")
    sys.stderr.write(said)
    if done.returncode:
        last_words = said[-STDERR_CHARACTERS:]
        raise RuntimeError(f"{command[0]} exited with status {done.returncode}:\n{last_words}")
    return done.stdout.decode(errors="replace").rstrip("\r\n")


def pick(result: Any, path: str | None) -> Any:
    for name in path.split(".") if path else []:
        try:
            found = json.loads(result) if isinstance(result, str) else result
            if isinstance(found, (list, tuple)):
                result = found[int(name)]
            else:
                result = found[name] if isinstance(found, dict) else getattr(found, name)
        except (LookupError, AttributeError, ValueError):
            missing = f"the app's result has no `{name}`, which app.output names"
            raise LookupError(f"{missing}: {result!r:.300}") from None
    return result


def plain(value: Any) -> Any:
    """As JSON would hold it."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value))
    if type(value).__module__.startswith("langchain_core.messages"):
        return value.content
    if hasattr(value, "toDict"):  # DSPy's predictions
        return plain(value.toDict())
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else value
