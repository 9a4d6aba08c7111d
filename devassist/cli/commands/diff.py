"""`devassist diff`."""

import sys

import click

from ...journal.index import chosen_run
from ...project.scan import repository_root
from ...session.delivery import diff_bytes
from ...util.errors import UsageError
from ..flags import LATEST, optional
from ..result_display import show_usage_error
from ..terminal import coloured_diff, console, write_stdout


@click.command(epilog=LATEST)
@optional("run")
def diff(run: str | None) -> int:
    """Print a run's patch, as `git apply` takes it."""
    try:
        record = chosen_run(run, lambda journal: journal.record.has_patch, "made a patch")
        project, patch = record.load_patch()
        content = diff_bytes(patch, project, repository_root(project))
        if sys.stdout and sys.stdout.isatty():
            console().print(coloured_diff(content.decode("utf-8", "replace")))
        else:
            write_stdout(content)
    except UsageError as error:
        return show_usage_error(str(error), as_json=False)
    return 0
