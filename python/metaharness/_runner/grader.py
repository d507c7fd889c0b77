"""Runs an imported evaluator, on a stand-in for a program that is in another sandbox.

The evaluator may load the program in any thread or process of its own. Each writes its calls to
one named pipe, which this passes on to the host, and reads the replies from a pipe of its own.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
from pathlib import Path

from . import harness, stand_in
from .channel import Channel, Message, encode, receive_files, take_streams


def relay(host: Channel, folder: Path) -> None:
    os.mkfifo(folder / stand_in.CALLS)
    # Open for writing too, so that it does not end between two callers.
    calls = open(os.open(folder / stand_in.CALLS, os.O_RDWR), "rb")  # noqa: SIM115

    def send_calls() -> None:
        for line in calls:
            host.write(line)

    def deliver_replies() -> None:
        while reply := host.receive():
            # Its caller may have been killed. The name comes from the program's sandbox.
            with contextlib.suppress(OSError, ValueError):
                name = f"{int(reply['caller'], 16):x}"
                pipe = os.open(folder / name, os.O_WRONLY | os.O_NONBLOCK)
                os.set_blocking(pipe, True)
                with open(pipe, "wb") as caller:
                    caller.write(encode(reply))

    for work in (send_calls, deliver_replies):
        threading.Thread(target=work, daemon=True).start()


def grade(job: Message, root: Path, host: Channel) -> Message:
    problem, folder = root / "problem", root / "stand-in"
    program = stand_in.create(folder, job["name"], job["program"])
    relay(host, folder)
    os.chdir(problem)
    # Many evaluators run the program in a second Python, which must find the same modules.
    sys.path[:0] = map(str, [folder, problem, root / "packages"])
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    stand_in.install(folder)
    try:
        driver = importlib.import_module("_driver").Driver(job["metric"])
    except BaseException as error:
        return {"broken": f"it does not load:\n{harness.explain(error, problem)}"}
    try:
        verdict: Message = driver.grade(program)
    except BaseException as error:
        verdict = {"failure": harness.explain(error, problem)}
    return {"broken": stand_in.PASTED} if (folder / stand_in.REFUSED).exists() else verdict


def main() -> None:
    host, root = take_streams(), Path.cwd()
    host.send({"verdict": grade(receive_files(host, root) or {}, root, host)})
    os._exit(0)
