"""The web page and the HTTP API."""

from typing import Any

import click

from ..flags import WithSettings, optional


@click.command(
    cls=WithSettings,
    like="fix",
    without=("patch", "check", "dry_run", "as_json", "verbose"),
    epilog="The token is DEVASSIST_TOKEN, or is made at the start.",
)
@optional("root")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Default: 127.0.0.1.")
@click.option(
    "--port",
    default=8765,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Default: 8765. 0 takes any that is free.",
)
@click.option(
    "--parallel", default=2, type=click.IntRange(1), metavar="N", help="Runs at once. Default: 2."
)
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="Answer to this name too. Repeatable."
)
def serve(
    root: str | None, host: str, port: int, parallel: int, allow_host: tuple[str, ...], **flags: Any
) -> int:
    """Start the web page and the HTTP API.

    They work on the projects under ROOT (default: here), and change one only when told to apply
    a patch. The flags of `fix` hold for every run.
    """
    from .serve import serve_folder

    return serve_folder(root or ".", host, port, parallel, allow_host, flags)
