"""The models that the harness was measured with, and how a request reaches each."""

from __future__ import annotations

import base64
import json
import os
import re
import time
import urllib.error
import urllib.request
from pathlib import Path

from .api_messages import effort_fields
from .calls import ModelError
from .fields import Json, present

HERE = Path(__file__).resolve().parent
SETTINGS: Json = json.loads((HERE / "settings.json").read_bytes())
PATHS = {
    "chat": "chat/completions",
    "responses": "responses",
    "messages": "messages",
    "embeddings": "embeddings",
}
TRIES = 5
ATTACHMENT = re.compile(r"attachment:sha256:([0-9a-f]{64})(#pages=\d+)?")


class Model:
    def __init__(self, settings: Json, base_url: str | None = None, id: str | None = None) -> None:
        self.settings = settings
        self.id: str = id or settings["id"]
        self.quirks = set(settings["quirks"])
        self.embeds: bool = settings["api"] == "embeddings"
        own_url = os.getenv(settings["base_url_variable"])
        is_here = self.embeds and not settings["base_url"]
        self.url = None if is_here else base_url or own_url or settings["base_url"]
        # A key goes only to the address that it is for.
        variables = {own_url: settings["provider_key_variable"]}
        if settings["key_variable"]:
            variables[settings["base_url"]] = settings["key_variable"]
        self.key = os.getenv(variables.get(self.url, ""))
        self.headers = {name: os.getenv(it) for name, it in settings["header_variables"].items()}

    @property
    def api(self) -> str:
        needs_responses = self.quirks & {"no_chat", "prefers_responses"}
        own: str = self.settings["api"]
        return "responses" if own == "chat" and needs_responses else own

    def is_called(self, name: str) -> bool:
        id = self.settings["id"]
        return name in (self.settings["key"], self.settings["name"], id, id.rpartition("/")[2])

    def takes(self, api: str) -> bool:
        if self.settings["api"] != "chat" or api == "embeddings":
            return api in (self.settings["api"], "embeddings")
        if api == "responses":
            return not self.settings["has_one_api"] and "no_responses" not in self.quirks
        return api == "chat" and "no_chat" not in self.quirks

    def cap_field(self, api: str) -> str:
        if api == "chat" and "needs_max_completion_tokens" in self.quirks:
            return "max_completion_tokens"
        return "max_output_tokens" if api == "responses" else "max_tokens"

    def effort_fields(self, api: str, effort: str | None) -> Json:
        if api == "messages" or not effort:
            return effort_fields(effort)
        if api == "chat" and self.settings["provider"] != "openrouter":
            return {"reasoning_effort": effort}
        return {"reasoning": {"effort": effort}}

    def post(self, api: str, body: Json, betas: str | None = None) -> Json:
        """Return the `status`, `content_type` and `body` of a reply or a refusal."""
        if not self.url:
            raise OSError(f"serve {self.id}, and give that server's address with --base-url")
        if not self.url.startswith(("http://", "https://")):
            raise OSError(f"the address {self.url} must begin with http:// or https://")
        base, mark, query = self.url.partition("?")
        if self.settings["provider"] in ("anthropic", "ollama"):
            base = base.rstrip("/").removesuffix("/v1") + "/v1"
        url = f"{base.rstrip('/')}/{PATHS[api]}{mark}{query}"
        data = with_files(json.dumps(body)).encode()
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
        for name, value in present({**self.credentials(), "anthropic-beta": betas}).items():
            request.add_unredirected_header(name, value)
        for attempt in range(TRIES):
            try:
                result = exchange(request)
                if not is_passing_failure(result):
                    return result
                trouble = f"{result['status']} {result['body']}"
            except OSError as error:
                trouble = str(error)
            time.sleep(0.5 * 2**attempt)
        raise OSError(f"{url} did not answer in {TRIES} tries: {trouble}")

    def credentials(self) -> Json:
        if self.settings["provider"] == "anthropic":
            return {**self.headers, "anthropic-version": "2023-06-01", "x-api-key": self.key}
        return {**self.headers, "Authorization": self.key and f"Bearer {self.key}"}


class Menu:
    def __init__(self, base_url: str | None, id: str | None) -> None:
        """`base_url` and `id` replace those of the default model."""
        self.models = [
            Model(it, base_url, id)
            if it["key"] == "default" and it["api"] != "embeddings"
            else Model(it)
            for it in SETTINGS["models"]
        ]

    def pick(self, name: str | None, embeds: bool, is_strict: bool) -> Model:
        fitting = [model for model in self.models if model.embeds == embeds]
        written = SETTINGS["written_name"] or ""
        named = [model for model in self.models if model.settings["key"] == name != "default"]
        named += [model for model in fitting if name is None or model.is_called(name)]
        if name in (written, written.partition(":")[2]) or (len(fitting) == 1 and not is_strict):
            named += fitting
        if not named:
            raise ModelError(f"the model `{name}` is not among those in exported/settings.json")
        return named[0]


def exchange(request: urllib.request.Request) -> Json:
    try:
        response = urllib.request.urlopen(request, timeout=600)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        kind = response.headers.get("Content-Type", "application/json")
        body = response.read().decode(errors="replace")
        return {"status": response.status, "content_type": kind, "body": body}


def is_passing_failure(result: Json) -> bool:
    if result["status"] != 200 or "event-stream" in result["content_type"]:
        return bool(result["status"] >= 500 or result["status"] in (408, 429))
    try:
        return bool(json.loads(result["body"]).get("error"))
    except ValueError:
        return True


def with_files(text: str) -> str:
    """The train examples refer to their images and PDFs by hash."""

    def contents(reference: re.Match[str]) -> str:
        file = HERE / "attachments" / reference[1]
        return base64.b64encode(file.read_bytes()).decode() if file.exists() else reference[0]

    return ATTACHMENT.sub(contents, text)
