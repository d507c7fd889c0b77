"""The command's exit statuses, as exceptions that carry its message."""


class Error(Exception):
    """Any failure of the command."""


class InputError(Error, ValueError):
    """The arguments, the data or the app cannot be used as they are."""


class RunError(Error):
    """A provider, the sandbox or the scorer failed. If `run` is set, it can be resumed."""

    def __init__(self, message: str, run: str | None = None) -> None:
        super().__init__(with_resume_hint(message, run))
        self.run = run


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the command. If `run` is set, it can be resumed."""

    def __init__(self, run: str | None = None) -> None:
        super().__init__(with_resume_hint("interrupted", run))
        self.run = run


def with_resume_hint(message: str, run: str | None) -> str:
    hint = f"Nothing finished is lost. To go on, repeat the call with resume={run!r}."
    return f"{message}\n{hint}" if run else message
