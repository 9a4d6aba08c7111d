"""Turning what a test command left (our probe's report, JUnit XML, an exit code) into outcomes."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from devassist_sandbox import CommandResult

from ..text import clip, without_colour
from .outcomes import COMMAND, CaseResult, Outcome, SuiteRun

SEVERITY = {"unreported": 0, "passed": 1, "skipped": 2, "failed": 3}
NO_TESTS = 5  # The exit code of pytest, and of unittest since Python 3.12.


def events_in(report: str) -> Iterator[dict[str, Any]]:
    for line in report.split("\n"):
        with contextlib.suppress(ValueError):  # A killed run may leave half a line.
            event = json.loads(line)
            if isinstance(event, dict) and "event" in event:
                yield event


def read_run(
    command: CommandResult, report: str, xml_files: list[bytes], heed_exit_code: bool
) -> SuiteRun:
    output = without_colour(command.output)
    run = SuiteRun({}, "exit_code", command.exit_code, output, command.seconds, command.timed_out)
    run = _with_probe_report(run, report)
    if run.runner == "exit_code":
        for document in (*xml_files, output[output.find("<?xml") :].encode()):
            for result in _junit_results(document):
                _record(run.results, result)
        if run.results:
            run = dataclasses.replace(run, runner="junit")
    unexplained = not run.with_outcome("failed") and (run.results or run.exit_code != NO_TESTS)
    went_wrong = run.timed_out or (run.exit_code != 0 and (heed_exit_code or not run.results))
    if run.runner == "exit_code" or (unexplained and went_wrong):
        run.results[COMMAND] = command_result(run)
    return run


def command_result(run: SuiteRun) -> CaseResult:
    if run.exit_code == 0:
        return CaseResult(COMMAND, "passed")
    message = "timed out" if run.timed_out else f"exit code {run.exit_code}"
    return CaseResult(COMMAND, "failed", "", message, clip(run.output, 12000), covers="")


def _record(results: dict[str, CaseResult], result: CaseResult) -> None:
    """The worst outcome stands, when a test reports more than once."""
    earlier = results.get(result.id)
    if not earlier or SEVERITY[result.outcome] > SEVERITY[earlier.outcome]:
        results[result.id] = dataclasses.replace(
            result, file=earlier.file if earlier else result.file
        )


def _with_probe_report(run: SuiteRun, report: str) -> SuiteRun:
    results = run.results
    under_way: dict[str, CaseResult] = {}
    ending = "timed out" if run.timed_out else f"ended the process with exit code {run.exit_code}"
    last_output = f"{ending}\n{run.output[-1500:]}"
    moments: list[float] = []
    for event in events_in(report):
        kind, name = event.pop("event"), str(event.get("id"))
        with contextlib.suppress(KeyError, TypeError, AttributeError):  # The guest is not trusted.
            moments.append(event.pop("at") + 0.0)
            if kind == "runner" and event["name"] in ("pytest", "unittest"):
                run = dataclasses.replace(run, runner=event["name"])
            elif kind == "aside":  # Time that is no measure of what the tests need.
                run = dataclasses.replace(run, seconds=max(0.1, run.seconds - event["seconds"]))
            elif kind == "collected":
                run.support_files.update(event["support"])
                run.collected.update(event["modules"])
                for test, file in event["tests"].items():
                    _record(results, CaseResult(test, "unreported", file))
            elif kind in ("started", "collecting"):
                file = event.get("file")
                under_way[name] = CaseResult(
                    name, "failed", file or "", ending, last_output, covers=file and ""
                )
            elif kind in ("result", "collected_one"):
                under_way.pop(name, None)
                if kind == "result":
                    _record(results, CaseResult(**event))
                elif event["passed"]:
                    run.collected.add(name)
    for result in under_way.values():
        _record(results, result)
    stuck = bool(under_way) and moments[-1] - moments[0] < run.seconds / 2
    return dataclasses.replace(run, hung=run.timed_out and stuck)


def _junit_results(document: bytes) -> Iterator[CaseResult]:
    # junitparser passes over test cases outside a suite, which is where Node puts them.
    try:
        top = ElementTree.fromstring(document)
    except (ElementTree.ParseError, ValueError, LookupError):
        return
    if top.tag in ("testsuites", "testsuite"):
        yield from _junit_cases(top, ())


def _junit_cases(suite: ElementTree.Element, names: tuple[str, ...]) -> Iterator[CaseResult]:
    if suite.tag == "testsuite":
        names = (*names, suite.get("name", ""))
    for element in suite:
        if element.tag == "testsuite":
            yield from _junit_cases(element, names)
        elif element.tag == "testcase":
            parts = (*names, element.get("classname", ""), element.get("name", ""))
            faults = [child for child in element if child.tag in ("failure", "error")]
            skipped = element.find("skipped") is not None
            outcome: Outcome = "failed" if faults else "skipped" if skipped else "passed"
            detail = clip("".join(faults[0].itertext()).strip(), 6000) if faults else ""
            message = faults[0].get("message", detail) if faults else ""
            name = "::".join(dict.fromkeys(filter(None, parts)))
            yield CaseResult(name, outcome, element.get("file", ""), message, detail)
