"""Those that start a run."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from ..flags import HERE, WithSettings, optional
from ..watching import BEGAN, watched

if TYPE_CHECKING:
    from ...events import Listener
    from ...result import Result


@click.command(cls=WithSettings, epilog=f"{HERE} REQUEST says what is wrong, in your words.")
@optional("path")
@optional("request")
def fix(path: str | None, request: str | None, **options: Any) -> int:
    """Repair a bug and prove it with the project's tests."""
    if path and request is None and " " in path and not os.path.exists(path):
        path, request = None, path
    return _execute("fix", path, request, options)


@click.command(cls=WithSettings)
@click.argument("path")
@optional("question")
def ask(path: str, question: str | None, **options: Any) -> int:
    """Answer a question about a project, and change nothing."""
    if question is None and " " in path and not os.path.exists(path):
        path, question = ".", path
    return _execute("ask", path, question, options)


@click.command(cls=WithSettings, epilog=f"{HERE} TASK is asked for, if left out.")
@optional("path")
@optional("task")
def run(path: str | None, task: str | None, **options: Any) -> int:
    """Plan and carry out a task, if no passing test breaks."""
    if path and task is None and not os.path.exists(path):
        path, task = None, path
    if task is None and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        task = click.prompt("Task", err=True)
    return _execute("run", path, task, options)


@click.command(cls=WithSettings, like="fix")
def hook(**options: Any) -> int:
    """Run `fix` as a pre-commit hook. It is offline, and fails the commit if it finds a fix."""
    from ..hook import run_hook

    return run_hook(options)


def _execute(command: str, path: str | None, request: str | None, options: dict[str, Any]) -> int:
    from ...running.runner import execute

    def work(listeners: "list[Listener]") -> "Result":
        folder = "." if path is None else path
        return execute(command, folder, request, options, listeners, began=BEGAN)

    return watched(work, options)
