"""Outcomes from JUnit XML, written to a file in the project or to stdout."""

from collections.abc import Iterator
from typing import Literal
from xml.etree import ElementTree

from devassist import CaseResult, Runner, SuiteOutput

MAX_DETAIL = 6000


class JUnitRunner(Runner):
    """Reads outcomes from the JUnit XML that any command leaves."""

    name = "junit"
    priority = -30

    def parse(self, output: SuiteOutput) -> Iterator[CaseResult]:
        """Yield each test case of the written files and of the printed output."""
        printed = output.text[output.text.find("<?xml") :].encode()
        for document in (*output.xml_files, printed):
            # junitparser passes over test cases outside a suite, which is where Node puts them.
            try:
                top = ElementTree.fromstring(document)
            except (ElementTree.ParseError, ValueError, LookupError):
                continue
            if top.tag in ("testsuites", "testsuite"):
                yield from _cases(top, ())


def _cases(suite: ElementTree.Element, names: tuple[str, ...]) -> Iterator[CaseResult]:
    if suite.tag == "testsuite":
        names = (*names, suite.get("name", ""))
    for element in suite:
        if element.tag == "testsuite":
            yield from _cases(element, names)
        elif element.tag == "testcase":
            yield _case(element, names)


def _case(element: ElementTree.Element, names: tuple[str, ...]) -> CaseResult:
    parts = (*names, element.get("classname", ""), element.get("name", ""))
    name, file = "::".join(dict.fromkeys(filter(None, parts))), element.get("file", "")
    for child in element:
        if child.tag in ("failure", "error"):
            detail = "".join(child.itertext()).strip()
            if len(detail) > MAX_DETAIL:
                detail = f"{detail[: MAX_DETAIL // 2]}\n[...]\n{detail[-MAX_DETAIL // 2 :]}"
            return CaseResult(name, "failed", file, child.get("message", detail), detail)
    outcome: Literal["passed", "skipped"] = (
        "passed" if element.find("skipped") is None else "skipped"
    )
    return CaseResult(name, outcome, file)
