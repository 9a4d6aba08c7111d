"""The `ToolContext` of a run."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..events import Events
from ..project.workspace import Workspace
from ..verify.outcomes import SuiteRun
from ..workbench import Workbench


class Claim(NamedTuple):
    text: str
    gave_up: bool = False


class RunTests:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    @property
    def baseline(self) -> SuiteRun:
        return self._bench.baseline.run

    @property
    def required(self) -> list[str]:
        return self._bench.baseline.required

    def is_test_file(self, path: str) -> bool:
        return self._bench.protection.is_test_file(path)

    def run(self, selection: str = "", *, timeout: float | None = None) -> SuiteRun:
        bench = self._bench
        timeout = min(timeout or bench.settings.test_timeout, bench.settings.test_timeout)
        return bench.suite.run(bench.workspace, timeout, selection=selection)

    def drive(
        self,
        driver: str,
        sources: Mapping[str, str],
        params: Mapping[str, Any],
        *,
        timeout: float,
        only: Collection[str] | None = None,
    ) -> list[dict[str, Any]]:
        bench = self._bench
        bench.workspace.sandbox.add_modules(sources)
        return bench.suite.drive(bench.workspace, timeout, driver, params, only)


class RunContext:
    def __init__(self, bench: Workbench, events: Events) -> None:
        self._bench, self._events = bench, events
        self.tests = RunTests(bench)
        self.state: dict[str, Any] = {}
        self.claim: Claim | None = None

    @property
    def sandbox(self) -> Workspace:
        return self._bench.workspace

    @property
    def timeout(self) -> float:
        return self._bench.settings.tool_timeout

    @property
    def revision(self) -> int:
        return self._bench.revision

    def emit(self, event_type: str, **fields: Any) -> None:
        self._events.emit(event_type, **fields)

    def finish(self, summary: str) -> None:
        self.claim = Claim(summary)

    def give_up(self, reason: str) -> None:
        self.claim = Claim(reason, gave_up=True)
