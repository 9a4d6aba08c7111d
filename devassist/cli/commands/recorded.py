"""Those that act on recorded runs."""

from typing import Any

import click

from ..flags import WithSettings, as_json, optional
from ..live_run import BEGAN, watched

LATEST = "RUN defaults to this folder's latest that fits."
MAY_DIFFER_HERE = ("sandbox", "image", "python", "env", "as_json", "verbose")


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Of every folder, not only this.")
@click.option("--prune", metavar="AGE", help="Remove those older than 12h, 30d, 8w...")
@as_json
def runs(everywhere: bool, prune: str | None, as_json: bool) -> int:
    """List the recorded runs, or remove old ones."""
    from .runs import show_runs

    return show_runs(everywhere, prune, as_json)


@click.command(epilog=LATEST)
@optional("run")
@as_json
def apply(run: str | None, as_json: bool) -> int:
    """Apply the patch that a run kept, proven or not."""
    from ...session.apply_undo import apply_recorded
    from ..result_display import show_result
    from ..terminal import warn

    return show_result(apply_recorded(run, warn), as_json)


@click.command(epilog=LATEST)
@optional("run")
@as_json
def undo(run: str | None, as_json: bool) -> int:
    """Take a run's patch out again."""
    from ...session.apply_undo import undo_recorded
    from ..result_display import show_result
    from ..terminal import warn

    return show_result(undo_recorded(run, warn), as_json)


@click.command(cls=WithSettings, like="fix", epilog=LATEST)
@optional("run")
def resume(run: str | None, **options: Any) -> int:
    """Go on with a run that was killed or cut short.

    It keeps the run's settings, but for the flags that you give, and has a fresh allowance.
    """
    from ...session.resume import resume

    return watched(lambda listeners: resume(run, options, listeners, began=BEGAN), options)


@click.command(cls=WithSettings, only=MAY_DIFFER_HERE, epilog=LATEST)
@optional("run")
def replay(run: str | None, **options: Any) -> int:
    """Repeat a run from its record, with no model."""
    from ...session.replay import replay

    return watched(lambda listeners: replay(run, options, listeners), options)


@click.command(epilog=LATEST)
@optional("run")
@click.option(
    "--output", metavar="FILE", help="HTML, or Markdown if it ends in .md. Default: stdout."
)
def report(run: str | None, output: str | None) -> int:
    """Write a run up for a reviewer."""
    from .report import write_report

    return write_report(run, output)
