"""The `ToolContext` of a run. Each call gets its own, which stops working when the call ends."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ..environment.run_environment import RunEnvironment
from ..environment.workspace import Workspace
from ..events.bus import Events
from ..events.codec import plugin_event
from ..events.types import ToolWaiting
from ..project.git_history import GitHistory
from ..project.syntax_errors import new_syntax_error
from ..project.syntax_trees import language_of
from ..proof.checks import Checks
from ..runners.base import Selection
from ..runners.outcomes import SuiteRun
from ..runners.report import LiveReport
from ..util.errors import ToolError
from ..util.text import without_keys
from .symbols import symbols_in

GRACE_SECONDS = 2  # A command that times out still has output to report.
PROPOSED_COMMAND = "devassist.test_command"
DOUBT, DOUBT_IS_UNREAD = "devassist.doubt", "devassist.doubt_is_unread"


class Claim(NamedTuple):
    """The model's word that it has finished, or has given up."""

    text: str
    gave_up: bool = False


class RunContext:
    """What all tool calls of a run share."""

    def __init__(
        self,
        environment: RunEnvironment,
        events: Events,
        request: str | None = None,
        checks: Checks | None = None,
    ) -> None:
        self.environment, self.events, self.request = environment, events, request
        self.checks = checks or Checks(environment, (), events, request)
        self.tool_timeout = environment.settings.tool_timeout
        self.state: dict[str, Any] = {}
        self.claim: Claim | None = None
        self.worker: Callable[[str, Callable[[], bool]], str] | None = None
        """Answers a question, and stops early if told that the call is over."""

    @property
    def doubt(self) -> str:
        """Why a tool thinks the evidence for its edits weak. It is in `state`, for a resumed run."""
        return str(self.state.get(DOUBT, ""))

    @doubt.setter
    def doubt(self, why: str) -> None:
        self.state[DOUBT], self.is_doubt_unread = why, True

    @property
    def is_doubt_unread(self) -> bool:
        """Whether no turn has been taken since the doubt was raised."""
        return bool(self.state.get(DOUBT_IS_UNREAD))

    @is_doubt_unread.setter
    def is_doubt_unread(self, is_unread: bool) -> None:
        self.state[DOUBT_IS_UNREAD] = is_unread

    def with_own_claim(self) -> "RunContext":
        """A context on the same run and `state`, whose `finish` does not end the run."""
        other = RunContext(self.environment, self.events, self.request, self.checks)
        other.state = self.state
        return other

    @contextlib.contextmanager
    def for_one_call(self) -> Iterator["CallContext"]:
        """Give one call its `ToolContext`, which stops working at the end of the block."""
        context = CallContext(self)
        try:
            yield context
        finally:
            context.is_over = True


class CallContext:
    """The `ToolContext` of one call."""

    def __init__(self, run: RunContext) -> None:
        self._shared = run
        self._time_budget = run.environment.time_budget
        self.timeout = min(run.tool_timeout, self._time_budget.for_work())
        self._deadline = time.monotonic() + self.timeout + GRACE_SECONDS
        self.is_over = False
        self.tests = CallTests(self)

    @property
    def _run(self) -> RunContext:
        if self.is_over:  # The tool overran and was left behind; it must change nothing now.
            raise ToolError("this call is over")
        return self._shared

    def seconds_left(self) -> float:
        """The time that this call has left, by its own limit and the run's."""
        return min(self._deadline - time.monotonic(), self._time_budget.for_work())

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[RunContext]:
        """Stop the call's clock, for work with its own time-out: a test run, a server's start."""
        left, self._deadline = self._deadline - time.monotonic(), float("inf")
        try:
            yield self._run
        finally:
            self._deadline = time.monotonic() + left

    @property
    def sandbox(self) -> Workspace:
        return self._run.environment.workspace

    @property
    def revision(self) -> int:
        return self._run.environment.revision

    @property
    def state(self) -> dict[str, Any]:
        return self._run.state

    def emit(self, event_type: str, **fields: Any) -> None:
        self._run.events.emit(plugin_event(event_type, fields))

    @property
    def request(self) -> str | None:
        return self._run.request

    def syntax_error(self, path: str) -> str:
        if not language_of(path):
            return self.sandbox.syntax_error(path) if path.endswith(".py") else ""
        before = self._run.environment.snapshot.text(self.sandbox.sandbox.resolve(path))
        return new_syntax_error(path, before, self.sandbox.read_text(path))

    def symbols(self, path: str) -> list[tuple[str, range]]:
        return symbols_in(path, self.sandbox.read_source(path))

    def earlier_texts(self) -> Mapping[str, str]:
        keys = self._run.events.secrets.values
        return {
            p: without_keys(text, keys) for p, text in self._run.environment.earlier_texts.items()
        }

    def git_log(self, path: str = ".") -> str:
        return self._history().log(self.sandbox.sandbox.resolve(path))

    def git_blame(self, path: str, start_line: int = 1, end_line: int | None = None) -> str:
        text, target = self.sandbox.read_text(path), self.sandbox.sandbox.resolve(path)
        return self._history().blame(target, text, start_line, end_line)

    def _history(self) -> GitHistory:
        environment = self._run.environment
        return GitHistory(environment.snapshot, environment.settings.exclude, environment.secrets)

    def progress(self, label: str, seconds: float) -> None:
        self._run.events.emit(ToolWaiting(label=str(label), seconds=float(seconds)))

    def delegate(self, task: str) -> str:
        if not (worker := self._run.worker):
            raise ToolError("there is no worker to delegate to")
        with self.off_the_clock():
            return worker(task, lambda: self.is_over)

    def doubt(self, why: str) -> None:
        self._run.doubt = why

    def finish(self, summary: str) -> None:
        self._run.claim = Claim(summary)

    def give_up(self, reason: str) -> None:
        self._run.claim = Claim(reason, gave_up=True)


class CallTests:
    """The `ProjectTests` of one call."""

    def __init__(self, call: CallContext) -> None:
        self._testing = call.off_the_clock

    @property
    def baseline(self) -> SuiteRun:
        with self._testing() as run:
            baseline = run.checks.settled()
            baseline.reach()
            return baseline.ordered()

    @property
    def baseline_so_far(self) -> SuiteRun:
        with self._testing() as run:
            if run.checks.baseline is None:
                run.checks.first_look(needs="whole")
            return run.checks.settled().known()

    @property
    def required(self) -> list[str]:
        with self._testing() as run:
            if run.checks.baseline is None:
                run.checks.first_look(needs="whole")
            return [case.id for case in run.checks.required()]

    def is_test_file(self, path: str) -> bool:
        with self._testing() as run:
            if run.checks.baseline is None:
                run.checks.settled().wait_for_listing()
            return run.checks.protection().is_test_file(path)

    def run(self, selection: str = "", *, timeout: float | None = None) -> SuiteRun:
        with self._testing() as run:
            most = run.environment.settings.command_seconds
            return run.checks.run_selected(
                run.environment.workspace, selection, min(timeout or most, most)
            )

    def propose(self, command: str) -> None:
        with self._testing() as run:
            run.checks.propose(command)
            run.state[PROPOSED_COMMAND] = command  # For a resumed run.

    def drive(
        self,
        driver: str,
        sources: Mapping[str, str],
        params: Mapping[str, Any],
        *,
        timeout: float,
        only: Collection[str] | None = None,
    ) -> list[dict[str, Any]]:
        """Run the tests under a driver module, and return what it told the host."""
        with self._testing() as run:
            workspace, report = run.environment.workspace, LiveReport()
            files = (
                None if only is None else tuple(n for n in only if n in run.environment.snapshot)
            )
            tests = {name: "" for name in only or () if name not in run.environment.snapshot}
            workspace.add_modules(sources)
            # A driver reports no test as it goes, and keeps its own time.
            suite = dataclasses.replace(run.checks.settled().suite, hang_seconds=math.inf)
            extras = {"driver": driver, "params": params}
            selection = Selection(files=files, tests=tests)
            suite.run(workspace, timeout, selection, report=report, extras=extras)
        if report.driver_error:
            raise RuntimeError(f"{driver} failed: {report.driver_error}")
        return report.driver_said
