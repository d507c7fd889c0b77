"""Starts an outside coding agent in a task's container, on the order that stdin's first line gives.

The container is the agent's sandbox, so its own sandbox and its questions are switched off. Its
calls go to the gateway, whose address and key are in the environment.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PACKAGES = Path("/opt/agent")
HOME = Path("/var/tmp/agent")  # under /tmp, Codex would not set up its helper programs
# The gateway holds a call while it retries, or while the run is paused.
PATIENCE_SECONDS = 24 * 60 * 60

# With packages of its own, an agent written in Python loads none of the image's.
PYTHON = [sys.executable, "-I", "-X", "utf8", *(["-S"] if PACKAGES.exists() else [])]

MINI = f"""import sys
sys.path.insert(0, {str(PACKAGES)!r})
from minisweagent.config import builtin_config_dir
from minisweagent.run.mini import app
app.pretty_exceptions_enable = False
app(["-c", str(builtin_config_dir / "mini.yaml"), *sys.argv[1:], "-t", sys.stdin.read()])
"""


def program(packaged: str, name: str) -> str:
    """The copy that was installed for this run, or else the image's."""
    return str(PACKAGES / packaged) if (PACKAGES / packaged).exists() else name


def mini_swe_agent(order: Json) -> list[str]:
    os.environ.update(
        MSWEA_CONFIGURED="true",
        MSWEA_SILENT_STARTUP="true",
        MSWEA_COST_TRACKING="ignore_errors",
        MSWEA_GLOBAL_CONFIG_DIR=str(HOME),
        MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT="1",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
    )
    model = f"{'anthropic' if order['is_anthropic'] else 'openai'}/{order['model']}"
    own = ["-c", "./mini.yaml"] if Path("mini.yaml").exists() else []
    waits = ["-c", f"model.model_kwargs.timeout={PATIENCE_SECONDS}"]
    unattended = ["--yolo", "--exit-immediately", "--cost-limit=0", "--agent-class=default"]
    return [*PYTHON, "-c", MINI, *own, *waits, *unattended, "-m", model]


def claude_code(order: Json) -> list[str]:
    os.environ.update(
        CLAUDE_CONFIG_DIR=str(HOME),
        IS_SANDBOX="1",
        API_TIMEOUT_MS=str(PATIENCE_SECONDS * 1000),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS="1",
    )
    for tier in ("OPUS", "SONNET", "HAIKU"):
        os.environ.setdefault(f"ANTHROPIC_DEFAULT_{tier}_MODEL", order["model"])
    if not order["is_anthropic"]:  # a budget for thinking has no place in the other APIs
        os.environ.setdefault("MAX_THINKING_TOKENS", "0")
    servers = {server["name"]: claude_server(server) for server in order["mcp_servers"]}
    return [
        program("claude_agent_sdk/_bundled/claude", "claude"),
        *("--print", "--dangerously-skip-permissions", "--model", order["model"]),
        *("--mcp-config", json.dumps({"mcpServers": servers})),
        *("--disallowed-tools", "WebSearch", "WebFetch"),
    ]


def claude_server(server: Json) -> Json:
    if server["transport"] == "stdio":
        return {"type": "stdio", "command": server["command"], "args": server["args"]}
    kind = "sse" if server["transport"] == "sse" else "http"
    return {"type": kind, "url": server["url"], "headers": server["headers"]}


def codex(order: Json) -> list[str]:
    os.environ["CODEX_HOME"] = str(HOME)
    os.environ["PATH"] += f"{os.pathsep}{PACKAGES}/codex_cli_bin/codex-path"
    gateway = "model_providers.gateway"
    settings = {
        "model_provider": "gateway",
        f"{gateway}.name": "gateway",
        f"{gateway}.base_url": os.environ["OPENAI_BASE_URL"],
        f"{gateway}.env_key": "OPENAI_API_KEY",
        f"{gateway}.stream_idle_timeout_ms": PATIENCE_SECONDS * 1000,
        "web_search": "disabled",
    }
    for server in order["mcp_servers"]:
        keys = ["command", "args"] if server["transport"] == "stdio" else ["url"]
        settings.update({f"mcp_servers.{server['name']}.{key}": server[key] for key in keys})
    # Only in a folder that it trusts does it read .codex/config.toml.
    trust = f'[projects.{json.dumps(os.getcwd())}]\ntrust_level = "trusted"\n'
    (HOME / "config.toml").write_text(trust)
    return [
        program("codex_cli_bin/bin/codex", "codex"),
        *("exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"),
        *(f"--config={key}={json.dumps(value)}" for key, value in settings.items()),
        *("--model", order["model"], "-"),
    ]


def command(order: Json) -> list[str]:
    if PACKAGES.exists():
        os.environ["PATH"] += f"{os.pathsep}{PACKAGES}/bin"
    words = {"{input}": order["instruction"], "{model}": order["model"]}
    first, *rest = [words.get(word, word) for word in order["command"]]
    script = PACKAGES / "bin" / first
    if "/" in first or not script.is_file() or not script.read_bytes().startswith(b"#!"):
        return [first, *rest]
    # A package's script names the host's Python, and needs the packages on its path.
    run = f"import runpy, sys; sys.path.insert(0, {str(PACKAGES)!r}); del sys.argv[0]\n"
    run += "runpy.run_path(sys.argv[0], run_name='__main__')"
    return [*PYTHON, "-c", run, str(script), *rest]


AGENTS = {"mini-swe-agent": mini_swe_agent, "claude-code": claude_code, "codex": codex}


def main() -> int:
    order = json.loads(sys.stdin.readline())
    HOME.mkdir(parents=True, exist_ok=True)
    if order["skills"] and Path(order["skills"]).is_dir():
        shutil.copytree(order["skills"], HOME / "skills")
    for name, value in order["env"].items():
        # The gateway's address and key stay as they are.
        if not name.endswith(("_BASE_URL", "_API_KEY")) or name not in os.environ:
            os.environ[name] = value
    words = AGENTS.get(order.get("agent"), command)(order)
    try:
        return subprocess.run(words, input=order["instruction"].encode()).returncode
    except OSError as error:
        sys.exit(f"cannot start {words[0]} in the task's container: {error.strerror}")


if __name__ == "__main__":
    sys.exit(main())
