"""`devassist undo`."""

import click

from ...session.apply_undo import undo_recorded
from ..flags import LATEST, as_json, optional
from ..result_display import show_result
from ..terminal import warn


@click.command(epilog=LATEST)
@optional("run")
@as_json
def undo(run: str | None, as_json: bool) -> int:
    """Take a run's patch out again."""
    return show_result(undo_recorded(run, warn), as_json)
