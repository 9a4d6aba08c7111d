"""Expected failures. Inner code raises them; the run turns them into a status."""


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
