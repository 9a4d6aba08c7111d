"""Turning the events of `go test -json` into the live report, package by package."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter, deque
from typing import Any

from .go_packages import Package
from .report import emit, emit_result
from .selection import is_wanted

OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
FRAMING = re.compile(r"(?m)^ *(=== [A-Z]+ .*|--- (PASS|FAIL|SKIP): .*|PASS|FAIL(\t.*)?)\n")
CRASH = re.compile(r"(?m)^(panic|fatal error): .*")
LOGGED = re.compile(r"(?m)^ *\S+\.go:\d+: ")
MOST_LINES = 2000


class Output:
    """Printed text, of which a very long one keeps its start and its end."""

    def __init__(self) -> None:
        self._start: list[str] = []
        self._end: deque[str] = deque(maxlen=MOST_LINES)

    def add(self, text: str) -> None:
        (self._start if len(self._start) < MOST_LINES else self._end).append(text)

    def __str__(self) -> str:
        return FRAMING.sub("", "".join([*self._start, *self._end]))


class Case:
    """A test or a subtest that has started."""

    def __init__(self, name: str, file: str) -> None:
        self.name, self.file = name, file
        self.top, slash, below = name.partition("/")
        self.id = f"{file}::{self.top}[{below}]" if slash else f"{file}::{name}"
        self.is_wanted = is_wanted(self.id, file)
        self.output = Output()
        self.is_paused = False
        self.failed_below = ""
        """What the first of its subtests to fail printed."""


class PackageRun:
    """One start of a package's test program."""

    def __init__(self, package: Package, is_quiet: bool) -> None:
        self.package, self._is_quiet = package, is_quiet
        self.ending = ""
        """`pass`, `fail` or `skip`. Before Go 1.24, a package that does not build has none."""
        self.output = Output()
        """What it printed outside any test."""
        self.running: list[Case] = []
        self.outcomes: list[tuple[Case, str]] = []
        self.starts: Counter[str] = Counter()
        self._failures: list[Case] = []
        self._silent: list[Case] = []
        """Subtests that failed with no word, and are not reported yet."""
        self._latest: Case | None = None
        self._crash: Output | None = None

    def take(self, event: dict[str, Any]) -> None:
        """Follow one event."""
        action, name = event.get("Action"), event.get("Test", "")
        case = next((each for each in self.running if each.name == name), None)
        if action == "output":
            self._take_output(event.get("Output", ""), case)
        elif not name:
            self.ending = action if action in OUTCOMES else self.ending
        elif action == "run" and name.partition("/")[0] in self.package.tests:
            self._start(name)
        elif case and action in ("pause", "cont"):
            self._set_going(case, action == "cont")
        elif case and action in OUTCOMES:
            self.end(case, OUTCOMES[action])

    def _take_output(self, text: str, case: Case | None) -> None:
        if CRASH.match(text):
            self._crash = Output()
        if self._crash:
            self._crash.add(text)
        (case.output if case else self.output).add(text)
        # Before Go 1.20, a result is missed if the test's last line had no end.
        missed = re.match(r"\s*\S.*--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", text)
        if case and missed and missed[2] == case.name:
            self.end(case, OUTCOMES[missed[1].lower()])

    def _start(self, name: str) -> None:
        top = name.partition("/")[0]
        if name == top:
            if not self.starts:
                for file in self.package.files:
                    emit("loaded", id=file, passed=True)
            self.starts[top] += 1
        files = self.package.tests[top]
        case = Case(name, files[(self.starts[top] - 1) % len(files)])
        self.running.append(case)
        self._set_going(case, True)

    def _set_going(self, case: Case, is_going: bool) -> None:
        case.is_paused = not is_going
        if is_going:
            self._latest, self._crash = case, None
        if case.is_wanted and case.name == case.top:
            if is_going:
                emit("started", id=case.id)
            else:  # A test that waits for its turn is not to blame for a hang.
                emit("loaded", id=case.id, passed=False)

    def end(self, case: Case, outcome: str, more: str = "") -> None:
        """Report how a test ended."""
        self.running.remove(case)
        self.outcomes.append((case, outcome))
        text = "" if outcome == "passed" else str(case.output)
        text += "" if more in text else more
        if outcome == "failed":
            self._failures.append(case)
            if self._is_quiet:
                sys.stdout.write(f"--- FAIL: {case.name}\n{text}")
            if case.failed_below not in text:
                text = case.failed_below + text
            for above in self.running:
                if case.name.startswith(f"{above.name}/"):
                    above.failed_below = above.failed_below or text
        if outcome == "failed" and case.name != case.top and not text.strip():
            self._silent.append(case)
            return
        if case.name == case.top:
            self._report_silent(case.top, text)
        self._report(case, outcome, text)

    def _report_silent(self, top: str, text: str) -> None:
        """Go prints a subtest's panic only after its failure, as the top-level test's output."""
        crash = CRASH.search(text)
        for case in [each for each in self._silent if each.top == top]:
            self._silent.remove(case)
            self._report(case, "failed", text[crash.start() :] if crash else "")

    def _report(self, case: Case, outcome: str, text: str) -> None:
        if not case.is_wanted:
            return
        detail, files = self.package.located(text, self.package.folder)
        crash = CRASH.search(text)
        if crash:
            files = self.package.located(text[crash.start() :], self.package.folder)[1]
        emit_result(
            case.id,
            outcome,
            detail,
            file=case.file,
            message=crash[0] if crash else " ".join(LOGGED.sub("", detail).split()),
            origin=files[0] if files else "",
            reached=None,
        )

    def settle(self, is_alone: bool) -> bool:
        """Blame a test for the program's sudden end, if it had one. False if none can be blamed.

        `is_alone` says that no two tests ran at once.
        """
        going = [case for case in self.running if case.name == case.top and not case.is_paused]
        crash = str(self._crash or "")
        # Go itself reports a test that panics. The stack of its goroutine comes first.
        is_reported = any(crash and crash in str(case.output) for case in self._failures)
        is_reported = is_reported and not re.match("panic: test timed out", crash)
        culprit = going[-1] if going and (is_alone or len(going) == 1) else None
        if culprit and not is_reported:
            last = self._latest.name if self._latest else ""
            chain = [c for c in self.running if c is culprit or f"{last}/".startswith(f"{c.name}/")]
            for case in reversed([each for each in chain if each.top == culprit.top]):
                self.end(case, "failed", crash or "ended the test process\n")
        for case in self.running:
            self._set_going(case, False)
            self._report_silent(case.name, "")
        return bool(culprit or is_reported or (self._failures and not (going or crash)))

    def report_unbuilt(self, complaints: str, files: list[str]) -> None:
        """Report that these test files could not be built, or that their program died at once."""
        # Each package's part starts with its name, which vet then repeats in brackets.
        sections = re.split(r"(?m)^(?=# [^\[])", complaints)
        own = [s for s in sections if self.package.needs.intersection(s.split()[1:2])]
        printed, folder = str(self.output), self.package.folder
        if not printed.strip():
            printed, folder = "".join(own) or complaints, os.getcwd()
        detail, named = self.package.located(printed, folder)
        lines = [line for line in detail.splitlines() if line.strip() and line[:2] != "# "]
        crash = CRASH.search(detail)
        for file in files:
            emit_result(
                file,
                "failed",
                detail,
                file=file,
                covers=file,
                message=crash[0] if crash else "".join(lines[:1]) or "it failed before any test",
                origin=named[0] if named else "",
                reached=None,
            )
