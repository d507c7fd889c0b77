"""The tools that a role may call."""

from __future__ import annotations

from typing import Any

SECONDS = 60  # for one command


def tool(name: str, about: str, argument: str, schema: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {argument: schema}, "required": [argument]}
    function = {"name": name, "description": about, "parameters": parameters}
    return {"type": "function", "function": function}


def text(about: str) -> dict[str, Any]:
    return {"type": "string", "description": about}


SHELL = tool(
    "shell",
    "Run bash in the project's folder, in a new shell. Do not count on a network."
    " Start a server with `setsid COMMAND &> /tmp/server.log &`.",
    "command",
    {"type": "string"},
)

ACTIONS = ["open", "click", "type", "select", "press", "wait", "reload"]
STEP = {
    "action": {"type": "string", "enum": ACTIONS},
    "url": text("To open: a file of the project, such as index.html, or http://localhost:PORT/"),
    "width": {"type": "integer", "description": "With `open`: the window's width in pixels"},
    "target": text("An element: its number, such as [3]; its name; or a CSS selector"),
    "text": text("What to type in place of a field's text, to select, or to wait for"),
    "key": text("To press, such as Enter or Shift+Tab"),
}
BROWSER = tool(
    "browser",
    "Use a web page as a visitor would. Gives its accessibility tree after the last step, and what"
    " is new in its console. The page stays open between calls; `open` it again after a change.",
    "steps",
    {"type": "array", "items": {"type": "object", "properties": STEP, "required": ["action"]}},
)
