"""Those that start a run."""

import os
import sys
import time
from typing import TYPE_CHECKING, Any

import click

from ..flags import HERE, WithSettings, optional
from ..live_run import BEGAN, watched

if TYPE_CHECKING:
    from ...events.bus import Listener
    from ...result import Result

STDIN = "-"
# Not a setting: a project's own files must not be able to name a file of the host.
request_file = click.option(
    "--request-file",
    metavar="FILE",
    help="Read the request from a file of up to 20 MB; - is stdin.",
)


@click.command(cls=WithSettings, epilog=f"{HERE} REQUEST is your words, or a log; - reads stdin.")
@optional("path")
@optional("request")
@request_file
def fix(path: str | None, request: str | None, **options: Any) -> int:
    """Repair a bug and prove it with the project's tests."""
    if request is None and _is_a_request(path):
        path, request = None, path
    return _execute("fix", path, request, options)


@click.command(cls=WithSettings, epilog=f"{HERE} A QUESTION of - reads stdin.")
@optional("path")
@optional("question")
@request_file
def ask(path: str | None, question: str | None, **options: Any) -> int:
    """Answer a question about a project, and change nothing."""
    if question is None and _is_a_request(path):
        path, question = None, path
    return _execute("ask", path, question, options)


@click.command(cls=WithSettings, epilog=f"{HERE} TASK is asked for, if left out; - reads stdin.")
@optional("path")
@optional("task")
@request_file
def run(path: str | None, task: str | None, **options: Any) -> int:
    """Plan and carry out a task, if no passing test breaks."""
    has_task = task is not None or options["request_file"] is not None
    if path and not has_task and (path == STDIN or not os.path.exists(path)):
        path, task = None, path
    elif not has_task and _is_typed() and sys.stderr.isatty():
        task = click.prompt("Task", err=True)
    return _execute("run", path, task, options)


@click.command(cls=WithSettings, like="fix")
def hook(**options: Any) -> int:
    """Run `fix` as a pre-commit hook. It is offline, and fails the commit if it finds a fix."""
    from .hook import run_hook

    return run_hook(options)


def _is_a_request(argument: str | None) -> bool:
    """Whether a lone argument is the request, and not the project."""
    if argument is None:
        return False
    return argument == STDIN or (" " in argument and not os.path.exists(argument))


def _is_typed() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _typed_request() -> str:
    click.echo("Type or paste the request, then press Ctrl-D on an empty line.", err=True)
    if not (request := sys.stdin.buffer.read().decode("utf-8", "replace").strip()):
        raise click.UsageError("the request on stdin is empty")
    return request


def _execute(command: str, path: str | None, request: str | None, options: dict[str, Any]) -> int:
    from ...session.start import execute

    file, began = options.pop("request_file"), BEGAN
    if request == STDIN and file is None:
        request, file = None, STDIN
    if file == STDIN and not request and _is_typed():
        # Before the progress display starts, which would draw over the typing.
        request, file, began = _typed_request(), None, time.monotonic()

    def work(listeners: "list[Listener]") -> "Result":
        folder = "." if path is None else path
        return execute(command, folder, request, options, listeners, request_file=file, began=began)

    return watched(work, options)
