"""Stands in for `go`: runs `go test` with `-json`, and reports each test as it ends."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NoReturn

from .go_command import GoTest
from .go_events import PackageRun
from .go_packages import CannotStart, Package, check_can_start, list_packages
from .report import emit, emit_result, ownership, plan
from .selection import IS_WHOLE, is_wanted, need_not_load

# For `-exec`: starts a test program afresh several times, for the price of one build.
REPEAT = (
    'sh -c \'sleep {seconds} >/dev/null 2>&1 & timer=$!; n=0; while :; do "$@"; code=$?;'
    " n=$((n+1)); [ $n -lt {times} ] && kill -0 $timer 2>/dev/null || exit $code; done' sh"
)


class Session:
    """One `go test` of the user's, with the further runs that a crash makes necessary."""

    def __init__(self, go: str, command: GoTest, packages: list[Package]) -> None:
        self._go, self._command, self._packages = go, command, packages
        self._is_quiet = not (command.has("json") or command.has("v"))
        self._outcomes: dict[str, list[str]] = {}
        self._chosen = self._choose()

    def _choose(self) -> dict[Package, dict[str, str]]:
        """The top-level tests to run, each id with its name."""
        parents = {test.partition("[")[0] for test in plan["tests"]}
        candidates = [
            (package, f"{file}::{name}", name, file)
            for package in self._packages
            for name, files in package.tests.items()
            for file in files
            if self._command.lets_run(name) and not need_not_load(file)
        ]
        wanted = [each for each in candidates if is_wanted(each[1], each[3]) or each[1] in parents]
        if plan["pattern"] and not wanted:  # It may name subtests, which only a run can tell.
            wanted = candidates
        # Go finds no test in a file that it cannot parse, and such a file must be reported too.
        chosen: dict[Package, dict[str, str]] = {
            package: {}
            for package in self._packages
            if IS_WHOLE or (_selected(package.files) and not (plan["pattern"] and package.tests))
        }
        for package, test, name, _ in wanted:
            chosen.setdefault(package, {})[test] = name
        return chosen

    def run(self) -> int:
        """Run the chosen tests. The exit code tells only of what no reported failure explains."""
        files = {test: _file_of(test) for tests in self._chosen.values() for test in tests}
        emit("collected", tests={t: file for t, file in files.items() if is_wanted(t, file)})
        if plan["list_only"] or not (self._chosen or IS_WHOLE):
            return 0
        runs, complaints, code = self._start(self._chosen, narrow=not IS_WHOLE)
        if code:
            check_can_start(complaints)
        failed = [run for run in runs if run.ending in ("", "fail")]
        explained = [self._conclude(run, complaints) for run in runs]
        if plan.get("only_repeats"):
            for n in range(max(map(len, self._outcomes.values()), default=0)):
                emit("repeat", outcomes={t: o[n] for t, o in self._outcomes.items() if o[n:]})
        return 0 if all(explained) and (failed or not code) else code

    def _conclude(self, run: PackageRun, complaints: str) -> bool:
        """See that each chosen test of a package has an outcome. False if it fails beside them."""
        package, left = run.package, dict(self._chosen[run.package])
        if not run.starts and run.ending in ("", "fail"):
            files = _selected(package.files)
            run.report_unbuilt(complaints, files)
            return bool(files)
        is_explained, is_alone = True, False
        while True:
            is_blamed = run.settle(is_alone)
            if run.ending != "pass" or is_blamed:
                is_explained = is_blamed or run.ending == "skip"
            count = len(left)
            for case, outcome in run.outcomes:
                left.pop(case.id, None)
                if case.is_wanted:
                    self._outcomes.setdefault(case.id, []).append(outcome)
            was_cut_off = run.ending != "pass" or is_blamed
            if not (left and was_cut_off) or (is_alone and count == len(left)):
                break
            # A panic or an exit took the others with it. One at a time, each answers for itself.
            is_alone = True
            changes = {"parallel": "1", "coverprofile": None}
            (run,), _, _ = self._start({package: left}, narrow=True, **changes)
        for test in left:
            if run.ending == "pass" and is_wanted(test, _file_of(test)):
                message = "the package's test program ended without running it"
                emit_result(test, "skipped", file=_file_of(test), message=message, reached=None)
        if not run.starts and not left:
            for file in package.files:
                emit("loaded", id=file, passed=True)
        return is_explained

    def _start(
        self, chosen: dict[Package, dict[str, str]], narrow: bool, **changes: str | None
    ) -> tuple[list[PackageRun], str, int]:
        """Run `go test` once. Returns each package's run, what the build said, and the exit code."""
        command, places = self._command, self._command.packages
        if narrow:
            names = {name for tests in chosen.values() for name in tests.values()}
            if any(package.tests.keys() - names for package in chosen):
                changes["run"] = command.narrowed_to(names)
            if len(chosen) < len(self._packages):
                places = [package.path for package in chosen]
            changes["bench"] = None
        if plan.get("only_repeats") and not command.value("exec"):
            changes["exec"] = REPEAT.format(**plan["only_repeats"])
        runs = {package.path: PackageRun(package, self._is_quiet) for package in chosen}
        arguments, pipe = [self._go, *command.arguments(places, **changes)], subprocess.PIPE
        with subprocess.Popen(
            arguments, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        ) as process, ThreadPoolExecutor(1) as pool:
            assert process.stdout and process.stderr
            errors = pool.submit(_pass_on, process.stderr)
            built = "".join([self._follow(line, runs) for line in process.stdout])
            return list(runs.values()), errors.result() + built, process.wait()

    def _follow(self, line: str, runs: dict[str, PackageRun]) -> str:
        """Take in a line, and print it as the user asked. Returns it if the build said it."""
        event = _event_in(line)
        text: str = event.get("Output", "")
        if self._command.has("json"):
            sys.stdout.write(line)
        elif not (self._is_quiet and (event.get("Test") or text == "PASS\n")):
            sys.stdout.write(text)
        if event.get("Package") in runs:
            runs[event["Package"]].take(event)
        return text if event.get("Action") == "build-output" else ""


def _selected(files: list[str]) -> list[str]:
    """Those that the plan names, by themselves or for one of their tests."""
    named = {*(files if plan["files"] is None else plan["files"]), *plan["tests"].values()}
    return [file for file in files if file in named]


def _file_of(test: str) -> str:
    return test.rpartition("::")[0]


def _event_in(line: str) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except ValueError:
        event = None
    return event if isinstance(event, dict) else {"Output": line}


def _pass_on(errors: IO[str]) -> str:
    lines = []
    for line in errors:
        sys.stderr.write(line)
        lines.append(line)
    return "".join(lines)


def _hand_over(arguments: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and go would inherit that.
    os.execv(arguments[0], arguments)


def main(line: list[str]) -> int:
    """Run the command line, reporting on it if it runs tests."""
    go, *words = line
    before = 2 if words[:1] == ["-C"] else 1 if words and re.match("--?C=", words[0]) else 0
    if words[before : before + 1] != ["test"]:
        _hand_over(line)
    goflags = subprocess.run([go, "env", "GOFLAGS"], capture_output=True, text=True, check=False)
    command = GoTest([*words[:before], *words[before + 1 :]], goflags.stdout)
    folder = command.flags.pop("C", "")
    if not command.runs_tests or not os.path.isdir(folder or "."):
        _hand_over(line)
    if folder:
        os.chdir(folder)
        os.environ["PWD"] = os.getcwd()
    ownership.take("go")
    try:
        packages = list_packages(go, command)
        if packages is None:  # Go will say what is wrong.
            _hand_over([go, *command.arguments(command.packages, json=command.flags.get("json"))])
        code = Session(go, command, packages).run()
    except CannotStart as problem:
        sys.stdout.flush()
        sys.stderr.write(f"error: {problem}\n")
        return 127
    emit("failures_withheld")
    return code


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
