"""Makes pytest quick to start over. It is also a pytest plugin. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
from typing import Any

only_files: set[str] = set()
"""The test files worth collecting, by their ids. Empty for all."""

_their_options = os.environ.get("PYTEST_ADDOPTS", "")


def add_options() -> None:
    """Have pytest load this module as a plugin, and leave asserts as they are."""
    # With plain asserts every module comes through Python's own loader, which we hook.
    os.environ["PYTEST_ADDOPTS"] = f"{_their_options} --assert=plain -p {__name__}"


def pytest_configure() -> None:
    """A pytest hook: give the project its own options back."""
    os.environ["PYTEST_ADDOPTS"] = _their_options  # Tests may start a pytest of their own.


def pytest_make_collect_report(collector: Any) -> Any:
    """A pytest hook: skip collecting the files that are not in `only_files`."""
    import pytest
    from _pytest.reports import CollectReport

    if only_files and isinstance(collector, pytest.File) and collector.nodeid not in only_files:
        return CollectReport(collector.nodeid, "passed", None, [])
    return None
