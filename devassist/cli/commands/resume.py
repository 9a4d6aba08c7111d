"""`devassist resume`."""

from typing import Any

import click

from ...session.resume import resume_run
from ..flags import LATEST, WithSettings, optional
from ..live_run import watched
from ..startup import BEGAN


@click.command(cls=WithSettings, like="fix", epilog=LATEST)
@optional("run")
def resume(run: str | None, **options: Any) -> int:
    """Go on with a run that was killed or cut short.

    It keeps the run's settings, but for the flags that you give, and has a fresh allowance.
    """
    return watched(lambda listeners: resume_run(run, options, listeners, began=BEGAN), options)
