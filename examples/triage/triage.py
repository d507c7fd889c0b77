"""A small app that routes support tickets. It knows nothing of metaharness."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

PROMPT = Path(__file__).parent / "prompts" / "triage.md"
QUEUES = [
    "billing",
    "subscription",
    "delivery",
    "returns",
    "hardware_fault",
    "connectivity",
    "account_access",
    "schedules",
]


def classify(ticket: str) -> str:
    reply = ask(PROMPT.read_text().format(ticket=ticket)).lower()
    return min((queue for queue in QUEUES if queue in reply), key=reply.index, default="")


def ask(prompt: str) -> str:
    """What OpenAI's SDK does, with nothing to install."""
    base = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
    said = [{"role": "user", "content": prompt}]
    body = {"model": "gpt-6-luna", "messages": said, "temperature": 0, "max_tokens": 16}
    key = os.environ["OPENAI_API_KEY"]
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with urlopen(Request(f"{base}/chat/completions", json.dumps(body).encode(), headers)) as reply:
        return str(json.load(reply)["choices"][0]["message"]["content"])
