"""The model calls of `ctx`. A sandbox and an export each supply the way to the models."""

from __future__ import annotations

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]

EFFORT_KNOB = "reasoning_effort"
EFFORTS = [None, "none", "low", "high"]
EMBED_BATCH = 128


class ModelError(RuntimeError):
    """The model would not take this request: it is too long, say. Outages never raise."""


class ModelCalls(ABC):
    _knobs: Json

    def llm(
        self,
        prompt: str | Json | Sequence[str | Json],
        max_tokens: int | None = None,
        temperature: float | None = None,
        stop: str | Sequence[str] | None = None,
        role: str | None = None,
        model: str | None = None,
        reasoning_effort: str | None = None,
    ) -> str:
        """Return the reply to text, content parts or messages. Threads may call this at once."""
        said: Any = prompt if isinstance(prompt, (list, tuple)) else [prompt]
        if not all(isinstance(message, dict) and "role" in message for message in said):
            is_parts = all(isinstance(part, str) or is_part(part) for part in said)
            content = prompt if isinstance(prompt, str) else said
            said = [{"role": "user", "content": content}] if is_parts else prompt
        reply = self.chat(said, None, max_tokens, temperature, stop, role, model, reasoning_effort)
        return str(reply["text"])

    def chat(
        self,
        messages: Sequence[Json],
        tools: Sequence[Json] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        stop: str | Sequence[str] | None = None,
        role: str | None = None,
        model: str | None = None,
        reasoning_effort: str | None = None,
    ) -> Json:
        """Return the whole reply: its `text`, `message`, `finish_reason` and `tokens`."""
        is_tuned = model is None and reasoning_effort is None
        effort = self._knobs.get(EFFORT_KNOB) if is_tuned else reasoning_effort
        request = {
            "messages": messages,
            "tools": tools,
            "max_tokens": max_tokens,
            "temperature": temperature,
            "stop": [stop] if isinstance(stop, str) else stop,
            "model": model,
            "reasoning_effort": effort,
        }
        reply = self._call(request, role and str(role))
        if is_tuned and (effort or reply["tokens"]["thinking"]):
            self.knob(EFFORT_KNOB, None, EFFORTS)
        return reply

    def embed(self, texts: str | Sequence[str], model: str | None = None) -> Any:
        """Return the vector of a text, or a list of vectors for a list of texts."""
        if isinstance(texts, str):
            return self.embed([texts], model)[0]
        texts, vectors = list(texts), []
        for start in range(0, len(texts), EMBED_BATCH):
            body = json.dumps({"model": model, "input": texts[start : start + EMBED_BATCH]})
            request = {"method": "POST", "path": "/v1/embeddings", "body": body, "is_strict": True}
            result = self.http(request)
            if result.get("status") != 200:
                raise ModelError(result.get("error") or result["body"])
            data = sorted(json.loads(result["body"])["data"], key=lambda row: row.get("index", 0))
            vectors += [row["embedding"] for row in data]
        return vectors

    def file_bytes(self, part: Json) -> bytes:
        """Return the contents of an image or a PDF in a task or a train example."""
        url = part["image_url"]["url"] if "image_url" in part else part["file"]["file_data"]
        whole = self._file(url) if ",attachment:" in url else url
        return base64.b64decode(whole.rpartition(",")[2])

    def http(self, request: Json) -> Json:
        """Answer an SDK's request with `status`, `content_type` and `body`, or with `error`."""
        result = self._http(request)
        if "translate_to" not in result:
            return result
        from .translate import translate  # most harnesses never come here

        result = translate(request, result, self._http)
        if "error" in result:
            self.log({"refused": result["error"]})
        return result

    @abstractmethod
    def log(self, value: Any) -> None: ...

    @abstractmethod
    def knob(self, name: str, default: Any, choices: Sequence[Any]) -> Any: ...

    @abstractmethod
    def _call(self, request: Json, role: str | None) -> Json: ...

    @abstractmethod
    def _http(self, request: Json) -> Json: ...

    @abstractmethod
    def _file(self, url: str) -> str: ...


def is_part(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value
