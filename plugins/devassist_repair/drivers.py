"""Starting the code in `in_sandbox` inside the project's test run."""

import functools
from collections.abc import Collection, Iterator, Mapping
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

from devassist import ToolContext

PACKAGE = "devassist_offline"
"""The name that `in_sandbox` has there."""


def drive(
    ctx: ToolContext,
    driver: str,
    params: Mapping[str, Any],
    timeout: float,
    only: Collection[str] | None = None,
) -> list[dict[str, Any]]:
    """Run a module of `in_sandbox` over the project's tests, and return its reports."""
    reports = ctx.tests.drive(f"{PACKAGE}.{driver}", _sources(), params, timeout=timeout, only=only)
    for report in reports:
        if "error" in report:
            raise RuntimeError(f"{driver} failed: {report['error']}")
    return reports


@functools.cache
def _sources() -> dict[str, str]:
    return dict(_modules_in(resources.files(__package__) / "in_sandbox", PACKAGE))


def _modules_in(folder: Traversable, name: str) -> Iterator[tuple[str, str]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _modules_in(entry, f"{name}/{entry.name}")
        elif entry.name.endswith(".py"):
            yield f"{name}/{entry.name}", entry.read_text("utf-8")
