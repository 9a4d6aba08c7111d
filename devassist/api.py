"""The commands as functions. They take the flags' names, print nothing and return a `Result`."""

import os

from .result import Result, Status
from .runner import execute


def fix(path: str | os.PathLike[str], request: str | None = None, **options: object) -> Result:
    """Repair the project and prove it. The project changes only if the status is `fixed`."""
    return _unless_interrupted(execute("fix", path, request, options))


def ask(path: str | os.PathLike[str], question: str, **options: object) -> Result:
    """Answer a question about the project, which never changes. The answer is the summary."""
    return _unless_interrupted(execute("ask", path, question, options))


def run(path: str | os.PathLike[str], task: str, **options: object) -> Result:
    """Carry out a task. Its changes are applied if no passing test breaks."""
    return _unless_interrupted(execute("run", path, task, options))


def _unless_interrupted(result: Result) -> Result:
    if result.status is Status.INTERRUPTED:
        raise KeyboardInterrupt  # Ctrl-C is meant for the whole program.
    return result
