"""`devassist resume`."""

from typing import Any

import click

from ...events.bus import Listener
from ...request.source import read_request
from ...result import Result
from ...session.resume import resume_run
from ..flags import LATEST, WithSettings, optional
from ..live_run import watched
from ..run_arguments import STDIN, is_a_request
from ..startup import BEGAN


@click.command(cls=WithSettings, like="fix", epilog=LATEST)
@optional("run")
@optional("message")
def resume(run: str | None, message: str | None, **options: Any) -> int:
    """Go on with a run that was cut short, or follow up on any run.

    It keeps the run's history and patch, and its settings but for the flags that you give. The
    allowance is fresh. MESSAGE is the follow-up; - is stdin.
    """
    if message is None and is_a_request(run):
        run, message = None, run

    def work(listeners: list[Listener]) -> Result:
        text = read_request(STDIN, lambda _: None) if message == STDIN else message
        return resume_run(run, options, listeners, message=text, began=BEGAN)

    return watched(work, options)
