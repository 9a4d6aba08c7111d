"""`devassist replay`."""

from typing import Any

import click

from ...session.replay import replay_run
from ..flags import LATEST, WithSettings, optional
from ..live_run import watched

MAY_DIFFER_HERE = ("sandbox", "image", "python", "env", "as_json", "verbose")


@click.command(cls=WithSettings, only=MAY_DIFFER_HERE, epilog=LATEST)
@optional("run")
def replay(run: str | None, **options: Any) -> int:
    """Repeat a run from its record, with no model."""
    return watched(lambda listeners: replay_run(run, options, listeners), options)
