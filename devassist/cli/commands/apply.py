"""`devassist apply`."""

import click

from ...session.apply_undo import apply_recorded
from ..flags import LATEST, as_json, optional
from ..result_display import show_result
from ..terminal import warn


@click.command(epilog=LATEST)
@optional("run")
@as_json
def apply(run: str | None, as_json: bool) -> int:
    """Apply the patch that a run kept, proven or not."""
    return show_result(apply_recorded(run, warn), as_json)
