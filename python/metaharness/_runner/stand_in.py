"""What an imported evaluator finds at the program's path.

Imported or run, the file passes everything on to the real program, in its own sandbox. Read, it
gives the program's text, since evaluators measure that; and executed, that text is the stand-in
again. So none of the candidate's code runs beside the evaluator.

No `from __future__` import here: the wrapped `compile` and `exec` would pass it on.
"""

import ast
import builtins
import fcntl
import io
import os
import sys
import threading
from pathlib import Path
from typing import Any

from .bridge import GUARDED, Peer
from .channel import Channel, Message

CALLS, REFUSED, TEXT, PROGRAM = "calls", "refused", "text", "program"
PASTED = (
    "it pastes the program's text into code of its own, where the program could tamper with it; "
    "have it import the program by its path"
)

_open, _compile, _exec = builtins.open, builtins.compile, builtins.exec
_current = threading.local()


def create(folder: Path, name: str, text: str) -> Path:
    """Write the stand-in, and return its path."""
    (folder / PROGRAM).mkdir(parents=True)
    (folder / TEXT).write_bytes(text.encode())
    start = f"import sys; sys.path.append({str(Path(__file__).parent.parent)!r})\n"
    start += f"import {__name__} as _it; _folder = _it.Path({str(folder)!r})\n"
    (folder / "sitecustomize.py").write_text(f"{start}_it.install(_folder)\n")
    program = folder / PROGRAM / name
    program.write_text(f"{start}_it.become(globals(), _folder, {name!r})\n")
    return program


class Connection(Channel):
    """One thread's way to the program."""

    def __init__(self, folder: Path) -> None:
        self.process, self.name = os.getpid(), f"1{os.urandom(8).hex()}"
        os.mkfifo(folder / self.name)
        super().__init__(
            os.open(folder / self.name, os.O_RDWR), os.open(folder / CALLS, os.O_WRONLY)
        )
        self.turn = os.open(folder / TEXT, os.O_RDONLY)

    def send(self, message: Message) -> None:
        fcntl.flock(self.turn, fcntl.LOCK_EX)
        try:
            super().send({**message, "caller": self.name})
        finally:
            fcntl.flock(self.turn, fcntl.LOCK_UN)


def become(names: dict[str, Any], folder: Path, name: str) -> None:
    """Give a module the program's names, or as a script, give the program's output."""

    def link() -> Connection:
        if not hasattr(_current, "link") or _current.link.process != os.getpid():
            _current.link = Connection(folder)
        connection: Connection = _current.link
        return connection

    peer, text = Peer(link, GUARDED), (folder / TEXT).read_bytes().decode()
    if names.get("__name__") != "__main__":
        loaded = peer.ask("load", [text], name)
        names.update({key: value for key, value in loaded.items() if not key.startswith("__")})
        return
    status, output, errors = peer.ask("run", text, name, sys.argv[1:], sys.stdin.buffer.read())
    sys.stdout.write(output.decode(errors="replace"))
    sys.stderr.write(errors.decode(errors="replace"))
    if status:
        sys.exit(status)


def install(folder: Path) -> None:
    """Have this process read the stand-in as the program, and run the program as the stand-in."""
    [program] = (folder / PROGRAM).iterdir()
    identity, stand_in = program.stat(), program.read_text()
    text = plain((folder / TEXT).read_bytes())

    def open_text(file: Any, mode: str = "r", *arguments: Any, **named: Any) -> Any:
        is_path = isinstance(file, (str, os.PathLike)) and os.path.exists(file)
        if is_path and "r" in mode and os.path.samestat(os.stat(file), identity):
            (folder / "read").touch()
            file = folder / TEXT
        return _open(file, mode, *arguments, **named)

    def swap(source: Any) -> Any:
        if not isinstance(source, (str, bytes)) or not text or not (folder / "read").exists():
            return source
        if plain(source) == text:
            return stand_in
        if text in plain(source):
            (folder / REFUSED).touch()
            raise SystemExit(PASTED)
        return source

    def compile_text(
        source: Any, filename: Any, mode: str, flags: int = 0, *more: Any, **named: Any
    ) -> Any:
        is_library = str(filename).startswith((sys.base_prefix, str(folder.parent / "packages")))
        if not (flags & ast.PyCF_ONLY_AST or is_library):
            source = swap(source)
        return _compile(source, filename, mode, flags, *more, **named)

    def exec_text(source: Any, globals: Any = None, locals: Any = None, **named: Any) -> None:
        if globals is None:
            caller = sys._getframe(1)
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        _exec(swap(source), globals, locals, **named)

    # A script is compiled where no wrapper reaches.
    script = sys.argv[0] if sys.argv else ""
    if os.path.isfile(script) and swap(Path(script).read_bytes()) is stand_in:
        os.execv(sys.executable, [sys.executable, str(program), *sys.argv[1:]])
    vars(io).update(open=open_text)
    vars(builtins).update(open=open_text, compile=compile_text, exec=exec_text)


def plain(source: Any) -> str:
    """Without what reading and writing a file may change."""
    text: str = source.decode(errors="replace") if isinstance(source, bytes) else source
    return text.replace("\r\n", "\n").strip("\ufeff \n")
