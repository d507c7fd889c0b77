"""A project with an app, and a scripted provider on loopback. The command is the real one."""

import importlib
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

APP = """\
import json, os
from urllib.request import Request, urlopen

def classify(text):
    said = [{"role": "user", "content": open("prompts/p.md").read().strip() + " " + text}]
    body = json.dumps({"model": "fixed", "messages": said}).encode()
    key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    reply = urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key))
    return json.load(reply)["choices"][0]["message"]["content"]
"""


def tool(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": name, "type": "function", "function": function}


def reply_to(request):
    """The fixed model can tell odd from even only when it is asked to count, or is `careful`."""
    first, last = (str(request["messages"][it]["content"]) for it in (0, -1))
    if "You are the proposer" in first:
        if request["messages"][-1]["role"] == "tool":
            return {"content": "Done."}
        calls = [
            tool("write", path="candidate/prompts/p.md", content="Count. <b>Odd or even?</b>\n"),
            tool("write", path="proposal.md", content="Ask it to count."),
        ]
        return {"content": "", "tool_calls": calls}
    if "You are the reviewer" in first:
        return {"content": json.dumps({"passed": True, "files_read": ["prompts/p.md"]})}
    can_tell = "Count" in last or request["model"] == "careful"
    return {"content": "odd" if can_tell and last[-1] in "13579" else "even"}


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        message = {"role": "assistant", **reply_to(request)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 20, "completion_tokens": 2}
        body = json.dumps({"choices": [choice], "usage": usage})
        kind = "application/json"
        if request.get("stream"):
            calls = [{"index": n, **it} for n, it in enumerate(message.get("tool_calls", []))]
            choice["delta"] = {**choice.pop("message"), "tool_calls": calls}
            chunk = json.dumps({"choices": [choice], "usage": usage})
            body, kind = f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream"
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, provider):
    for name in set(os.environ) - {"PATH", "METAHARNESS_BINARY", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{provider.server_port}/v1")
    # Prices are looked up there, and no test may reach the web.
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / "a project"
    (folder / "prompts").mkdir(parents=True)
    (folder / "prompts/p.md").write_text("Odd or even?\n")
    (folder / "parity.py").write_text(APP)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("parity", None)


@pytest.fixture
def rows():
    return [{"text": f"number {n}", "label": ["even", "odd"][n % 2]} for n in range(60)]


@pytest.fixture
def job(rows):
    """The arguments that all the functions share."""
    app = importlib.import_module("parity").classify
    return {"app": app, "data": rows, "fixed_model": "openai:fixed", "no_docker": True}


@pytest.fixture
def search(job):
    agents = {"model": "openai:agent", "iterations": 1, "candidates": 1, "no_web": True}
    return {**job, **agents, "editable": ["prompts/*.md"]}
