"""`devassist ask`."""

from typing import Any

import click

from ..flags import HERE, WithSettings, optional
from ..run_arguments import is_a_request, request_file, start_run


@click.command(cls=WithSettings, epilog=f"{HERE} A QUESTION of - reads stdin.")
@optional("path")
@optional("question")
@request_file
def ask(path: str | None, question: str | None, **options: Any) -> int:
    """Answer a question about a project, and change nothing."""
    if question is None and is_a_request(path):
        path, question = None, path
    return start_run("ask", path, question, options)
