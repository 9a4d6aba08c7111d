"""What `fix`, `ask` and `run` share: telling a path from a request, reading it, and starting."""

import os
import sys
import time
from typing import Any

import click

from .live_run import watched
from .startup import BEGAN

STDIN = "-"
# Not a setting: a project's own files must not be able to name a file of the host.
request_file = click.option(
    "--request-file",
    metavar="FILE",
    help="Read the request from a file of up to 20 MB; - is stdin.",
)


def is_a_request(argument: str | None) -> bool:
    """Whether a lone argument is the request, and not the project."""
    if argument is None:
        return False
    return argument == STDIN or (" " in argument and not os.path.exists(argument))


def stdin_is_a_terminal() -> bool:
    """Whether a person can type an answer."""
    return bool(sys.stdin and sys.stdin.isatty())


def start_run(command: str, path: str | None, request: str | None, options: dict[str, Any]) -> int:
    """Run the command with its progress shown. Returns the exit code."""
    from ..session.start import execute  # Only now, so that `--help` stays quick.

    file, began = options.pop("request_file"), BEGAN
    if request == STDIN and file is None:
        request, file = None, STDIN
    if file == STDIN and not request and stdin_is_a_terminal():
        # Before the progress display starts, which would draw over the typing.
        request, file, began = _typed_request(), None, time.monotonic()
    folder = "." if path is None else path
    return watched(
        lambda listeners: execute(
            command, folder, request, options, listeners, request_file=file, began=began
        ),
        options,
    )


def _typed_request() -> str:
    click.echo("Type or paste the request, then press Ctrl-D on an empty line.", err=True)
    if not (request := sys.stdin.buffer.read().decode("utf-8", "replace").strip()):
        raise click.UsageError("the request on stdin is empty")
    return request
