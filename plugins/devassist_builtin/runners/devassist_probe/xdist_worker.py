"""A pytest plugin for xdist's workers: it adds what a test reached for to the test's report.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
from typing import Any, Generator

import pytest

from . import access_watch
from .report import reached

# A test may start a pytest of its own, which must not load this.
_others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != __name__]
if any(_others):
    os.environ["PYTEST_PLUGINS"] = ",".join(_others)
access_watch.start()


def pytest_runtest_logstart() -> None:
    access_watch.begin_test()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not report.passed:
        report.devassist_reached = list(reached)
