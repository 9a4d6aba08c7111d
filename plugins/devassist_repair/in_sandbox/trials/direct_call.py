"""Calling a plain pytest test directly: the runner's protocol takes longer than most tests do."""

from __future__ import annotations

import contextlib
import functools
import inspect
import io
import unittest
from typing import Any, Callable

HARMLESS_MARKS = frozenset(("parametrize", "skipif"))


def passes_quickly(session: Any, test: str) -> bool:
    """Whether a test passes, called directly if it is plain enough.

    This is only for the screen, which checks that the test then does what it does in the runner.
    """
    call = _direct_call(session, test)
    if not call:
        return bool(session.run(test) == "passed")
    sink = io.StringIO()
    try:
        with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
            call()
    except BaseException:  # What `pytest.fail` raises is no Exception.
        return False
    return True


@functools.lru_cache(maxsize=None)
def _direct_call(session: Any, test: str) -> Callable[[], Any] | None:
    item = getattr(session, "items", {}).get(test)
    kind = type(item).__name__
    if item is None or kind not in ("Function", "TestCaseFunction"):
        return None
    if not HARMLESS_MARKS.issuperset(mark.name for mark in item.iter_markers()):
        return None
    if kind == "TestCaseFunction":
        is_plain = all(
            name.startswith("_unittest_") or name == "request" for name in item.fixturenames
        )
        return functools.partial(_run_case, item.cls, item.name) if is_plain else None
    arguments = getattr(getattr(item, "callspec", None), "params", {})
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    makers = {each[-1].func.__name__ for each in definitions.values() if each}
    has_fixtures = set(item.fixturenames) != set(arguments) or makers - {
        "get_direct_param_fixture_func"
    }
    if has_fixtures or inspect.iscoroutinefunction(item.obj):
        return None
    if item.cls:
        return lambda: getattr(item.cls(), item.originalname or item.name)(**arguments)
    return functools.partial(item.obj, **arguments)


def _run_case(case: Any, name: str) -> None:
    result = unittest.TestResult()
    unittest.TestSuite([case(name)]).run(result)
    if not result.wasSuccessful():
        raise AssertionError(name)
