"""`devassist serve`: the checks at its start, and what it prints."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from ...project.scan import repository_root
from ...session.status import FAILURES
from ...util.extras import need_extra
from ...util.paths import project_at
from ...util.text import counted, harmless
from ...web.auth import EVERY_ADDRESS, TOKEN_VARIABLE, Access, host_name, take_token
from ...web.listener import is_loopback, listen
from ..flags import WithSettings, given, optional
from ..result_display import show_failure
from ..terminal import console, warn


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
    "--allow-host",
    "allowed",
    multiple=True,
    metavar="NAME",
    help="Answer to this name too. Repeatable.",
)
def serve(
    root: str | None, host: str, port: int, parallel: int, allowed: tuple[str, ...], **flags: Any
) -> int:
    """Start the web page and the HTTP API.

    They work on the projects under ROOT (default: here), and change one only when told to apply
    a patch. The flags of `fix` hold for every run.
    """
    with contextlib.ExitStack() as stack:
        try:
            need_extra("web")
            from ...jobs.service import JobService

            token, folder, host = take_token(), project_at(root or "."), host_name(host, "--host")
            names = [host, *(host_name(name, "--allow-host") for name in allowed)]
            listener = stack.enter_context(listen(host, port))
            service = JobService(folder, given(flags), parallel, warn)
        except FAILURES as error:
            return show_failure(error, as_json=False)
        from ...web.server import Server  # Last, since Gradio takes seconds to import.

        access, (address, port, *_) = Access(token, names), listener.getsockname()
        for warning in risks(folder, address, service.sandbox, bool(allowed)):
            warn(warning)
        lines = [
            f"Serving {folder}, {counted(parallel, 'run')} at a time, with {service.model}.",
            f"Page  {origin(names, port)}/?token={access.link_token}",
            f"API   {origin(names, port)}/openapi.json, with the header Authorization: Bearer "
            + (f"${TOKEN_VARIABLE}" if token else access.link_token),
            "Ctrl-C stops it.",
        ]
        text = harmless("\n".join(lines))
        Server(service, access, listener, lambda: console().print(text)).run_until_stopped()
    return 0


def origin(names: Sequence[str], port: int) -> str:
    """The server's address for a link, by the first of its names that is no wildcard."""
    name = next((name for name in names if name not in EVERY_ADDRESS), "localhost")
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def risks(folder: Path, address: str, sandbox: str, has_names: bool) -> Iterator[str]:
    """The warnings that a server started in this way deserves."""
    if not is_loopback(address):
        yield (
            f"{address} can be reached from other machines, and there is no TLS: the token and"
            " your code travel in the clear. Prefer an SSH tunnel."
        )
    if address in EVERY_ADDRESS and not has_names:
        yield "Requests to any name but localhost are refused; add yours with --allow-host."
    if sandbox == "none":
        yield "With --sandbox none, whoever has the token can run code on this machine, as you."
    if (repository := repository_root(folder)) != folder:
        yield f"Runs can read, but not change, the rest of the repository {repository}."
