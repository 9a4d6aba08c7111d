"""Expected failures. Inner code raises them; the run turns them into a status."""

MAX_CAUSE_CHARACTERS = 500


class UsageError(Exception):
    """A bad flag, path or setting. The message is one line, and says what to do."""


class EnvironmentProblem(Exception):
    """No sandbox works, or the tests cannot start."""

    def __init__(self, message: str, reason: str = "tests_cannot_start") -> None:
        super().__init__(message)
        self.reason = reason


class Conflict(Exception):
    """A file is no longer as the patch found it."""


class ToolError(Exception):
    """Raised by a tool to tell the model what was wrong with its call, and what to do."""


def described(error: BaseException) -> str:
    """An exception's type and message, on one short line."""
    words = " ".join(str(error).split())[:MAX_CAUSE_CHARACTERS]
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def check_returned(value: object, expected: type) -> None:
    """Raise `TypeError` unless a plugin returned the expected type."""
    if not isinstance(value, expected):
        raise TypeError(f"it must return a {expected.__name__}, not {type(value).__name__}")
