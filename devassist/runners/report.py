"""The live report: the lines of JSON that a runner writes while the tests run."""

import contextlib
import dataclasses
import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

from .outcomes import COMMAND, CaseResult, Outcome, Reached, SuiteRun

SEVERITY = {"unreported": 0, "passed": 1, "skipped": 2, "failed": 3}
VARYING = re.compile(r"0x[0-9a-f]+|/tmp/\S+")
MAX_BYTES = 200 * 1024**2


def record(results: dict[str, CaseResult], result: CaseResult) -> None:
    """Add a result. The worst outcome stands, when a test reports more than once."""
    earlier = results.get(result.id)
    if not earlier:
        results[result.id] = result
    elif SEVERITY[result.outcome] > SEVERITY[earlier.outcome]:
        results[result.id] = dataclasses.replace(result, file=earlier.file)
    elif result.failed_parts:
        parts = earlier.failed_parts | result.failed_parts
        told = earlier if earlier.detail else result  # Some runners give the cause later.
        results[result.id] = dataclasses.replace(told, file=earlier.file, failed_parts=parts)


def without_hidden(results: dict[str, CaseResult]) -> dict[str, CaseResult]:
    """A copy without the tests that were listed, and whose file then failed to build."""
    errors = [c for c in results.values() if c.covers and c.outcome == "failed" and c.id != COMMAND]
    if not errors:
        return dict(results)
    return {
        name: case
        for name, case in results.items()
        if case.outcome != "unreported" or not any(error.hides(case) for error in errors)
    }


def _reached(note: list[Any]) -> Reached:
    kind, name, file, line, is_direct = note
    return Reached(
        str(kind), str(name).replace("\0", "") or ".", str(file), int(line), bool(is_direct)
    )


class LiveReport:
    """What one run has reported so far. One thread feeds it, and others may read it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.runner = ""
        self.runners_met = 0
        self.listings: list[dict[str, str]] = []
        """The ids and files that each step of the command collected, in running order."""
        self.done = 0
        self.wants = 0
        """How often the runner has asked for more tests."""
        self.are_failures_withheld = False
        """The runner keeps the failures that it reported out of its exit code.

        So a command's later steps still run, and the exit code tells of everything else.
        """
        self.seconds_aside = 0.0
        """Time that is no measure of what the tests need."""
        self.driver_said: list[dict[str, Any]] = []
        self.driver_error = ""
        self._run = SuiteRun({}, "", 0, "", 0.0, timed_out=True)
        self._times_listed: Counter[str] = Counter()
        self._reached: tuple[Reached, ...] = ()
        self._under_way: dict[str, CaseResult] = {}
        self._clock, self._lock = clock, threading.Lock()
        self._began = self._listed_at = self._last_news = clock()
        self._unread, self._size = b"", 0

    def read(self, news: bytes) -> None:
        """Take in the next bytes of the report. A line that makes no sense is passed over."""
        self._size += len(news)
        if not news or self._size > MAX_BYTES:
            return
        *lines, self._unread = (self._unread + news).split(b"\n")
        with self._lock:
            self._last_news = self._clock()
            for line in lines:
                # The guest is not trusted.
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                    self._take(**json.loads(line))

    def _take(self, event: str, **fields: Any) -> None:
        run = self._run
        match event:
            case "runner":
                self.runner, self.are_failures_withheld = str(fields["name"]), False
                self.runners_met += 1
            case "failures_withheld":
                self.are_failures_withheld = True
            case "collecting" | "started":
                name, file = str(fields["id"]), fields.get("file")
                self._under_way[name] = CaseResult(name, "failed", file or "", covers=file and "")
            case "loaded":
                self._under_way.pop(fields["id"], None)
                if fields["passed"]:
                    run.collected.add(fields["id"])
            case "collected":
                run.support_files.update(fields.get("support", ()))
                run.collected.update(fields.get("modules", ()))
                for test, file in fields["tests"].items():
                    record(run.results, CaseResult(test, "unreported", str(file)))
                self.listings.append(fields["tests"])
                self._times_listed.update(fields["tests"].keys())
                self._listed_at = self._clock()
            case "result" if fields["outcome"] in get_args(Outcome):
                self._under_way.pop(fields["id"], None)
                self.done += not self.has_result(fields["id"])
                part = (
                    self._times_listed[fields["id"]],
                    VARYING.sub("", fields.pop("subtest", ""))[:300],
                )
                fields["failed_parts"] = frozenset([part] if fields["outcome"] == "failed" else [])
                if fields.get("reached") is not None:
                    fields["reached"] = tuple(map(_reached, fields["reached"]))
                    fields["reached_before"] = self._reached
                record(run.results, CaseResult(**fields))
            case "subtests":
                case = run.results[fields["id"]]
                run.results[case.id] = dataclasses.replace(case, subtests=int(fields["count"]))
            case "reached":
                reach = _reached(fields["note"])
                if reach.kind == "read":
                    run.reads.add((reach.name, reach.file))
                elif reach.kind != "process":
                    self._reached += (reach,)
            case "want":
                self.wants += 1
            case "repeat":
                run.repeats.append(dict(fields["outcomes"]))
            case "aside":
                self.seconds_aside += fields["seconds"]
            case "driver":
                self.driver_said.append(dict(fields["fields"]))
            case "driver_error":
                self.driver_error = str(fields["text"])

    def has_result(self, test: str) -> bool:
        """Whether the test has ended."""
        case = self._run.results.get(test)
        return case is not None and case.outcome != "unreported"

    @property
    def total(self) -> int:
        return len(self._run.results) if self.listings else 0

    @property
    def seconds_testing(self) -> float:
        """Since the tests were collected."""
        return self._clock() - self._listed_at

    @property
    def seconds_stuck(self) -> float:
        """How long the present test, or the loading of a file, has taken."""
        return self._clock() - self._last_news if self._under_way else 0.0

    def under_way(self) -> list[CaseResult]:
        with self._lock:
            return list(self._under_way.values())

    def end_step(self) -> None:
        """Forget what was under way, since the command that ran it has ended."""
        with self._lock:
            self._under_way.clear()
            self._unread = b""

    def so_far(self) -> SuiteRun:
        """A copy of what is known, as a run that has not come to its end."""
        with self._lock:
            run = self._run
            return dataclasses.replace(
                run,
                results=without_hidden(run.results),
                runner=self.runner,
                seconds=self._clock() - self._began,
                support_files=set(run.support_files),
                collected=set(run.collected),
                repeats=list(run.repeats),
                reads=set(run.reads),
            )
