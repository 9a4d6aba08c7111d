"""`devassist fix`."""

from typing import Any

import click

from ..flags import HERE, WithSettings, optional
from ..run_arguments import is_a_request, request_file, start_run


@click.command(cls=WithSettings, epilog=f"{HERE} REQUEST is your words, or a log; - reads stdin.")
@optional("path")
@optional("request")
@request_file
def fix(path: str | None, request: str | None, **options: Any) -> int:
    """Repair a bug and prove it with the project's tests.

    \b
    Examples:
      devassist fix                              Mend the failing tests here
      devassist fix ./shop "totals ignore tax"   Fix a bug that no test shows yet
      pytest 2>&1 | devassist fix -              Work from a log
      devassist fix --dry-run --patch fix.diff   Change nothing, and keep the patch
    """
    if request is None and is_a_request(path):
        path, request = None, path
    return start_run("fix", path, request, options)
