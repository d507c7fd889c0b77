"""An SDK's request: passed on as it came, but for the model's name and the domain's settings."""

from __future__ import annotations

import functools
import importlib
import json
from typing import Any

from .calls import ModelError
from .fields import Json, present
from .models import PATHS, SETTINGS, Menu, Model

CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
EFFORTS = ("reasoning_effort", "reasoning", "thinking", "output_config")
TRANSLATED_CAP = 16_384


def forward(menu: Menu, request: Json) -> Json:
    path = request["path"].partition("?")[0].rstrip("/")
    api = next((api for api, end in PATHS.items() if path.endswith(end)), None)
    if api is None:
        return {"error": f"{path} is none of /v1/{', /v1/'.join(PATHS.values())}"}
    body = json.loads(request["body"])
    try:
        model = menu.pick(body.get("model"), api == "embeddings", request.get("is_strict", False))
    except ModelError as error:
        return {"error": str(error)}
    if api == "embeddings" and not model.url:
        return embed_here(model.id, body["input"])
    if not model.takes(api):
        longest = min(model.settings["longest_reply"] or TRANSLATED_CAP, TRANSLATED_CAP)
        usual = {"usual_cap": model.settings["max_tokens"] or longest}
        return {"translate_to": model.api, "cap_field": model.cap_field(model.api), **usual}
    return model.post(api, pinned(model, api, body), request.get("betas"))


def pinned(model: Model, api: str, body: Json) -> Json:
    body, most = {**body, "model": model.id}, SETTINGS["reply_tokens"]
    if api == "embeddings":
        return body
    defaults = {"temperature": model.settings["temperature"], "provider": model.settings["routing"]}
    if not any(name in body for name in EFFORTS):
        defaults.update(model.effort_fields(api, model.settings["reasoning_effort"]))
    if not any(body.get(name) for name in CAPS):
        defaults[model.cap_field(api)] = model.settings["max_tokens"] or most
    body.update({name: it for name, it in present(defaults).items() if body.get(name) is None})
    body.update({name: min(body[name], most) for name in CAPS if most and body.get(name)})
    return body


def embed_here(name: str, texts: str | list[str]) -> Json:
    vectors = encoder(name).encode([texts] if isinstance(texts, str) else texts).tolist()
    data = [{"object": "embedding", "index": n, "embedding": it} for n, it in enumerate(vectors)]
    usage = {"prompt_tokens": 0, "total_tokens": 0}
    body = json.dumps({"object": "list", "model": name, "data": data, "usage": usage})
    return {"status": 200, "content_type": "application/json", "body": body}


@functools.cache
def encoder(name: str) -> Any:
    try:
        library = importlib.import_module("sentence_transformers")
    except ImportError:
        raise OSError(f"to embed with {name}, run `pip install sentence-transformers`") from None
    importlib.import_module("torch").set_num_threads(1)  # more would hang a forked task
    return library.SentenceTransformer(name, device="cpu")
