"""`devassist run`."""

import os
import sys
from typing import Any

import click

from ..flags import HERE, WithSettings, optional
from ..run_arguments import STDIN, request_file, start_run, stdin_is_a_terminal


@click.command(cls=WithSettings, epilog=f"{HERE} TASK is asked for, if left out; - reads stdin.")
@optional("path")
@optional("task")
@request_file
def run(path: str | None, task: str | None, **options: Any) -> int:
    """Plan and carry out a task, if no passing test breaks."""
    has_task = task is not None or options["request_file"] is not None
    if path and not has_task and (path == STDIN or not os.path.exists(path)):
        path, task = None, path
    elif not has_task and stdin_is_a_terminal() and sys.stderr.isatty():
        task = click.prompt("Task", err=True)
    return start_run("run", path, task, options)
