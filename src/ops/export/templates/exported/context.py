"""The harness's `ctx`, on any endpoint that speaks OpenAI's chat completions."""

from __future__ import annotations

import json
import logging
import os
import signal
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
SETTINGS: Json = json.loads((HERE / "settings.json").read_bytes())
STARTED_IN = Path.cwd()
TRIES = 5
NOBODY = 65534


class ModelError(RuntimeError):
    """The model would not take this request."""


class Context:
    def __init__(self, knobs: Json, base_url: str | None = None, model: str | None = None) -> None:
        self.resources = HERE / "resources"
        self._knobs = knobs
        self._model = model or SETTINGS["model"]
        own_url = os.getenv(SETTINGS["base_url_variable"])
        self._url = base_url or own_url or SETTINGS["base_url"]
        # A key goes only to the address that it is for.
        variables = {own_url: SETTINGS["provider_key_variable"]}
        if SETTINGS["key_variable"]:
            variables[SETTINGS["base_url"]] = SETTINGS["key_variable"]
        self._key = os.getenv(variables.get(self._url, ""))

    def llm(
        self,
        prompt: str | Sequence[Json],
        max_tokens: int | None = None,
        temperature: float | None = None,
        stop: str | Sequence[str] | None = None,
        role: str | None = None,
    ) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return str(self.chat(messages, None, max_tokens, temperature, stop, role)["text"])

    def chat(
        self,
        messages: Sequence[Json],
        tools: Sequence[Json] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        stop: str | Sequence[str] | None = None,
        role: str | None = None,
    ) -> Json:
        stops = [stop] if isinstance(stop, str) else list(stop or [])
        body = {
            "model": self._model,
            "messages": messages,
            "tools": tools or None,
            "max_tokens": min(max_tokens or SETTINGS["max_tokens"], SETTINGS["longest_reply"]),
            "temperature": SETTINGS["temperature"] if temperature is None else temperature,
            "stop": stops or None,
            **SETTINGS["extra"],
        }
        reply = self._post({name: value for name, value in body.items() if value is not None})
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        text = without_thinking(choice["message"].get("content") or "", messages)
        for end in stops:  # not every server heeds them
            text = text.partition(end)[0]
        message = {"role": "assistant", "content": text}
        if calls := choice["message"].get("tool_calls"):
            message["tool_calls"] = calls
        tokens = {
            "input": usage.get("prompt_tokens", 0),
            "output": usage.get("completion_tokens", 0),
        }
        return {
            "text": text,
            "message": message,
            "finish_reason": choice.get("finish_reason"),
            "tokens": tokens,
        }

    def exec(self, command: str, timeout: float | None = None, unprivileged: bool = False) -> Json:
        """Run bash in HARNESS_WORKDIR, with no sandbox. Only root can become `nobody`."""
        user = NOBODY if unprivileged and os.getuid() == 0 else None
        with tempfile.TemporaryFile() as output:
            shell = subprocess.Popen(
                ["bash", "-c", command],
                cwd=workdir(),
                env={name: value for name, value in os.environ.items() if value != self._key},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                user=user,
            )
            try:
                status = shell.wait(timeout or 120)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                status = None
            output.seek(0)
            printed = output.read().decode(errors="replace")
        return {"output": printed, "status": status, "timed_out": status is None}

    def read(self, path: str | Path) -> str:
        return (workdir() / path).read_text(errors="replace")

    def write(self, path: str | Path, text: str) -> None:
        (workdir() / path).parent.mkdir(parents=True, exist_ok=True)
        (workdir() / path).write_text(text)

    def act(self, action: str, **fields: Any) -> Json:
        result = getattr(self, action)(**fields)
        return result if isinstance(result, dict) else {"text": result}

    def log(self, value: Any) -> None:
        logging.getLogger("harness").debug("%s", value)

    def knob(self, name: str, default: Any, choices: Sequence[Any]) -> Any:
        return self._knobs.get(name, default)

    def _post(self, body: Json) -> Json:
        if not self._url:
            raise OSError(f"serve {self._model}, and give that server's address with --base-url")
        if not self._url.startswith(("http://", "https://")):
            raise OSError(f"the address {self._url} must begin with http:// or https://")
        headers = {"Content-Type": "application/json"}
        url = f"{self._url.rstrip('/')}/chat/completions"
        for attempt in range(TRIES):
            request = urllib.request.Request(url, json.dumps(body).encode(), headers)
            if self._key:
                request.add_unredirected_header("Authorization", f"Bearer {self._key}")
            try:
                with urllib.request.urlopen(request, timeout=600) as response:
                    reply: Json = json.load(response)
                if reply.get("choices") and not reply.get("error"):
                    return reply
                trouble = str(reply.get("error", reply))
            except urllib.error.HTTPError as error:
                trouble = f"{error.code} {error.read().decode(errors='replace')}"
                if error.code == 400 and adapt(body, trouble):
                    continue
                if error.code == 404:
                    raise OSError(f"{url}: {trouble}\nCheck the model, and the /v1.") from None
                if error.code < 500 and error.code not in (408, 429):
                    raise ModelError(trouble) from None
            except OSError as error:
                trouble = str(error)
            time.sleep(0.5 * 2**attempt)
        raise OSError(f"{url} did not answer in {TRIES} tries: {trouble}")


def without_thinking(reply: str, prompt: Sequence[Json]) -> str:
    """Marks that the prompt itself speaks of are a format that was asked for, and stay."""
    asked = "".join(str(m.get("content")) for m in prompt if m.get("role") != "assistant")
    for place, (start, end) in enumerate(SETTINGS["thinking_marks"]):
        if reply.lstrip().startswith(start):
            is_thinking = place == 0 or start not in asked
        else:  # a chat template may have opened it
            is_thinking = place == 0 and end in reply and start not in reply and end not in asked
        if is_thinking:
            return without_thinking(reply.partition(end)[2].lstrip(), prompt)
    return reply


def workdir() -> Path:
    if "HARNESS_WORKDIR" not in os.environ:
        raise OSError("this harness runs a model's commands; set HARNESS_WORKDIR to allow that")
    return STARTED_IN / os.environ["HARNESS_WORKDIR"]


def adapt(body: Json, refusal: str) -> bool:
    """Reasoning models refuse some usual parameters. Say whether `body` was changed."""
    if "max_completion_tokens" in refusal and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
        return True
    refused = [name for name in ("temperature", "stop") if name in refusal and name in body]
    return "support" in refusal.lower() and any(body.pop(name) is not None for name in refused)
