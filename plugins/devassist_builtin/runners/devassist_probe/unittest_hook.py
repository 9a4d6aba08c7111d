"""Reports what unittest runs, under `python -m unittest`, `manage.py test` or a script."""

from __future__ import annotations

import re
import sys
import traceback
import unittest
from itertools import chain
from time import monotonic  # Bound now, since tests may replace it.
from typing import Any, Callable, Iterator

from .driver import hand_over
from .endless import watch
from .repeat import Standby, repeat_if_asked
from .report import emit, emit_result, ownership, plan, relative
from .selection import IS_SHARED, IS_WHOLE, handed_out, is_wanted

IMPORT_FAILURE = "unittest.loader._FailedTest."


def each_test(suite: Any) -> Iterator[Any]:
    """Yield the tests of a suite, however it is nested."""
    if isinstance(suite, unittest.TestSuite):
        for member in suite:
            yield from each_test(member)
    else:
        yield suite


def file_of(test: Any) -> str:
    """The project's file that defines the test."""
    doctest = getattr(test, "_dt_test", None)
    module = sys.modules.get(type(test).__module__)
    return relative((doctest.filename if doctest else getattr(module, "__file__", None)) or "/")


def id_of(test: Any) -> str:
    """The test's id. For a script, which always calls itself `__main__`, it names the file."""
    name = str(test.id())
    return f"{file_of(test)}::{name[9:]}" if name.startswith("__main__.") else name


def origin_of(error: Any) -> str:
    """The project's file that raised the error."""
    frames = traceback.extract_tb(error[2])
    return relative(frames[-1].filename) if frames else ""


def run_reported(run: Callable[[Any, Any], Any], runner: Any, suite: Any) -> Any:
    """Run the planned tests with unittest's own runner, and report them to the host."""
    ownership.take("unittest")
    tests = [
        test
        for test in each_test(suite)
        if id_of(test).startswith(IMPORT_FAILURE) or is_wanted(id_of(test), file_of(test))
    ]
    session = DrivenUnittest(tests)
    emit("collected", tests=session.tests, modules=list(sys.modules))
    repeat_if_asked(lambda: session)
    hand_over(session)
    unloaded = [test for test in tests if id_of(test).startswith(IMPORT_FAILURE)]
    if plan["list_only"]:
        suite = unittest.TestSuite(unloaded)
    elif IS_SHARED:
        loaded = [test for test in tests if id_of(test) in session.tests]
        suite = LazySuite(chain(unloaded, handed_out(list(map(id_of, loaded)), loaded)))
    elif not IS_WHOLE:
        suite = unittest.TestSuite(tests)
    make_result = runner._makeResult
    runner.failfast = False
    reporter, standby = UnittestReporter(session.tests), Standby.if_wanted(lambda: session)
    runner._makeResult = lambda: reporter.attach(make_result())
    try:
        result = run(runner, suite)
    finally:
        ownership.release()
    if standby:
        standby.repeat(reporter.failed)
    result.failures, result.errors, result.unexpectedSuccesses = [], [], []
    if not IS_WHOLE:  # With no test it would exit 5, and the selection may lie in a later step.
        result.testsRun = result.testsRun or 1
    emit("failures_withheld")
    return result


class LazySuite(unittest.TestSuite):
    """A suite that learns its tests as it runs."""

    _cleanup = False  # It would look each test up by its number.

    def __init__(self, tests: Iterator[Any]) -> None:
        super().__init__()
        self._coming = tests

    def __iter__(self) -> Iterator[Any]:
        return self._coming


class UnittestReporter:
    """Reports each outcome. Its methods are called just before the result's namesakes."""

    def __init__(self, tests: dict[str, str]) -> None:
        self.tests = tests
        self.failed: dict[str, float] = {}
        """How long each failed test took."""
        self.began = monotonic()
        self.subtests = 0
        self.subtest_passed = False
        self.subtest_skip: str | None = None

    def attach(self, result: Any) -> Any:
        """Join a result object, and return it."""

        def both(ours: Any, theirs: Any) -> Any:
            return lambda *arguments: (ours(*arguments), theirs(*arguments))[1]

        for name in dir(self):
            if name.startswith(("add", "start", "stop")):
                setattr(result, name, both(getattr(self, name), getattr(result, name)))
        return result

    def affected(self, test: Any) -> list[str]:
        """The tests that an outcome is for. A class's or module's set-up stands for all in it."""
        name = id_of(test)
        group = re.fullmatch(r"\w+(?:Class|Module) \((.+)\)", name)
        if not group:
            return [name]
        names = {re.sub(r"^.*::", "__main__.", each): each for each in self.tests}
        members = [names[each] for each in names if each.startswith(group[1] + ".")]
        return members or [name]

    def startTest(self, test: Any) -> None:
        if id_of(test) in self.tests:
            emit("started", id=id_of(test))
            self.began = monotonic()
            watch.begin_test()

    def stopTest(self, test: Any) -> None:
        """Report what unittest leaves unsaid: a skipped subtest's outcome, and how many ran."""
        if self.subtest_skip is not None:
            outcome = "passed" if self.subtest_passed else "skipped"
            emit_result(id_of(test), outcome, message=self.subtest_skip)
        if self.subtests:
            emit("subtests", id=id_of(test), count=self.subtests)
        self.subtests, self.subtest_passed, self.subtest_skip = 0, False, None

    def addSuccess(self, test: Any) -> None:
        emit_result(id_of(test), "passed")

    def addError(self, test: Any, error: Any, subtest: str = "") -> None:
        message = "".join(traceback.format_exception_only(*error[:2])).strip()
        if id_of(test).startswith(IMPORT_FAILURE):
            module = id_of(test)[len(IMPORT_FAILURE) :]
            last_line = message.splitlines()[-1]
            emit_result(module, "failed", message, message=last_line, file="", covers=module)
            return
        frames = [f for f in traceback.extract_tb(error[2]) if "/unittest/case" not in f.filename]
        detail = "".join(traceback.format_list(frames)) + message
        for name in self.affected(test):
            if name in self.tests:
                self.failed[name] = monotonic() - self.began
            emit_result(
                name, "failed", detail, message=message, origin=origin_of(error), subtest=subtest
            )

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        self.subtests += 1
        self.subtest_passed |= not error
        if error:
            self.addError(test, error, subtest.id()[len(test.id()) :])

    def addSkip(self, test: Any, reason: str) -> None:
        if hasattr(test, "test_case"):  # A subtest, whose test goes on.
            self.subtest_skip = str(reason)
        else:
            for name in self.affected(test):
                origin = origin_of(sys.exc_info())
                emit_result(name, "skipped", message=str(reason), origin=origin)

    def addExpectedFailure(self, test: Any, _error: Any) -> None:
        emit_result(id_of(test), "skipped", message="expected failure", is_expected_failure=True)

    def addUnexpectedSuccess(self, test: Any) -> None:
        message = "it passes, but is marked as expected to fail"
        emit_result(id_of(test), "failed", message=message, is_expected_failure=True)


class DrivenUnittest:
    """unittest's tests as a `DrivenSession`."""

    def __init__(self, tests: list[Any]) -> None:
        names = {id_of(test): test for test in tests}
        self.cases = {name: t for name, t in names.items() if not name.startswith(IMPORT_FAILURE)}
        self.tests = {name: file_of(test) for name, test in self.cases.items()}
        self.collection_errors = [n[len(IMPORT_FAILURE) :] for n in names if n not in self.cases]

    def run(self, test_id: str, next_id: str | None = None) -> str:
        result = unittest.TestResult()
        unittest.TestSuite([self.cases[test_id]]).run(result)
        if not result.wasSuccessful():
            return "failed"
        return "skipped" if result.skipped or result.expectedFailures else "passed"
