"""The web page and the HTTP API."""

from typing import Any

import click

from ..flags import WithSettings


@click.command(
    cls=WithSettings, like="fix", without=("patch", "check", "dry_run", "as_json", "verbose")
)
def serve(**options: Any) -> int:
    """Start the web page and the HTTP API."""
    raise click.UsageError("not built")
