"""What an evaluator may quote for a pass: what the project gave, and not what it wrote itself."""

from __future__ import annotations

import re

VERDICTS = {
    "pass",
    "passed",
    "passes",
    "ok",
    "success",
    "successful",
    "works",
    "correct",
    "verified",
}


class Evidence:
    def __init__(self) -> None:
        self.commands: list[str] = []
        # Each output, with the words of whatever script produced it.
        self.outputs: list[tuple[str, set[str]]] = []

    def add_command(self, command: str, output: str) -> None:
        self.outputs.append((output, words(self.script_of(command))))
        self.commands.append(command)

    def add_page(self, page: str) -> None:
        """An evaluator runs no script in a page."""
        self.outputs.append((page, set()))

    def script_of(self, command: str) -> str:
        """With the earlier commands that may have written a file that it names."""
        script = command
        for earlier in reversed(self.commands):
            written = re.findall(r"""(?:>|\btee\b[ a-]*|open\()\s*["']?([\w./-]+)""", earlier)
            names = {name.rpartition("/")[2] for name in written} - {"null", ""}
            if any(
                re.search(rf"\b{re.escape(name.removesuffix('.py'))}\b", script) for name in names
            ):
                script += "\n" + earlier
        return script

    def doubt(self, quote: object) -> str | None:
        """Why this quote shows nothing, or None if it may be believed."""
        said = squeeze(str(quote or ""))
        sources = [source for source in self.outputs if said and said in squeeze(source[0])]
        if not sources:
            return "no output showed this"
        if all(words(said) <= script for _, script in sources):
            return "its evidence has only words that the evaluator's own script holds"
        if all(has_own_verdict(said, output, script) for output, script in sources):
            return "its evidence is a verdict that the evaluator's own script printed"
        return None


def has_own_verdict(said: str, output: str, script: set[str]) -> bool:
    """Such as `PASS: 2 checks`, where the script holds all but the number."""
    quoted = [line for line in map(squeeze, output.splitlines()) if line and line in said]
    own = [{word for word in words(line) if not word.isdigit()} for line in quoted or [said]]
    return any(line <= script and line & VERDICTS for line in own)


def squeeze(text: str) -> str:
    return " ".join(text.split())


def words(text: str) -> set[str]:
    """An escape such as `\\n` parts words too."""
    return set(re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).lower()))
