"""One `cargo test`: naming its tests, running those that the plan selects, and reporting them."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Sequence

from .cargo_arguments import CargoTest
from .cargo_build import Build, CannotStart, HasOwnRunner, Program, Target
from .libtest import DOCTEST, SILENCE, CannotList, Harness, Run
from .report import PROJECT, emit, emit_result, ownership, plan, relative
from .rust_modules import file_of_test, files_of, text_of
from .selection import is_wanted

CANNOT_START = 127
TESTS_FAILED = 101
QUICK_SECONDS = 3
HOLDS_TESTS = re.compile(r"#\[[\w:]*test|#\[cfg\(test\)\]|//[/!] *```")
PLACE = re.compile(r"(?m)(panicked at |--> |::: |^ +at )([^\n:]+)(?=:\d+)")
PANIC = re.compile(r"(?s)panicked at [^\n]*:\n(.*?)(?=\nstack backtrace:|\nnote: run with|\Z)")
NOISE = re.compile(
    r"(?m)^ +\d+: .*\n +at (/rustc/|.*/rustlib/src/).*\n|^note: (Some details|run with `RUST_B).*\n?"
    r"|(?<=') \(\d+\)(?= panicked at| has overflowed)"
)
NO_WORDS_YET = "it failed, and libtest says why only when the other tests have ended"


def run_tests(command: CargoTest, words: list[str]) -> int:
    """Do the command's work, and return an exit code that leaves out the reported failures."""
    ownership.take("cargo")
    files = None if plan["files"] is None else {*plan["files"], *plan["tests"].values()}
    code = 0
    if files is None or any(not file or file.endswith((".rs", ".md", ".toml")) for file in files):
        try:
            with tempfile.TemporaryDirectory(dir=os.path.dirname(plan["report"])) as scratch:
                code = Session(Build(command, scratch), f"{scratch}/log", files).run()
        except CannotStart as reason:
            _say(f"error: cargo: {reason}")
            return CANNOT_START
        except HasOwnRunner as found:
            _report_as_one(words, found.exit_code)
    emit("failures_withheld")
    return code


def _report_as_one(words: list[str], exit_code: int | None) -> None:
    """Report the whole command as one test, where its programs cannot be run one by one."""
    file = _in_project(os.path.abspath("Cargo.toml"))
    name = f"{file}::all"
    emit("collected", tests={name: file})
    if exit_code is None and not plan["list_only"]:
        exit_code = subprocess.call(words)
    if exit_code is not None:
        _report(name, "failed" if exit_code else "passed", message=f"exit code {exit_code}")


class Session:
    """The tests of one build."""

    def __init__(self, build: Build, log: str, files: set[str] | None) -> None:
        self._build, self._log = build, log
        self._files = None if files is None or "" in files else files
        """Those that may hold a selected test; None if any may."""
        self._ids: dict[Harness, dict[str, str]] = {}
        """The selected tests of each program, by their names in it."""
        self._exit_code = 0

    def run(self) -> int:
        self._build.run(self._only_targets())
        self._collect()
        if plan["list_only"]:
            return 0
        failed: dict[Harness, list[str]] = {}
        seconds = 0.0
        for harness, ids in self._ids.items():
            began, target = time.monotonic(), harness.program.target
            title = "Doc-tests" if harness.program.is_rustdoc else "Running"
            _say(f"{title:>12} {_in_project(target.root)}")
            if names := self._run_program(harness, ids):
                failed[harness] = names
                seconds += time.monotonic() - began
        if plan.get("only_repeats"):
            self._repeat({each: [*ids] for each, ids in self._ids.items()}, plan["only_repeats"])
        elif plan["repeats"] and failed and seconds < QUICK_SECONDS:
            self._repeat(failed, plan["repeats"])
        return self._exit_code

    def _only_targets(self) -> list[Target]:
        """The integration tests that hold the whole selection, so that no other need be built."""
        build, files = self._build, {f for f in self._files or () if f.endswith((".rs", ".md"))}
        if not (files and build.takes_default_targets):
            return []
        held = {target: files.intersection(_sources(target)) for target in build.targets}
        owners = [target for target in held if held[target]]
        is_plain = all(
            t.kind == "test"
            and build.targets[t]["test"]
            and "required-features" not in build.targets[t]
            for t in owners
        )
        return owners if is_plain and files == set().union(*held.values()) else []

    def _collect(self) -> None:
        build = self._build
        harnesses = [Harness(each) for each in build.programs if self._may_be_wanted(each)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            listings = {harness: pool.submit(harness.find_tests) for harness in harnesses}
        tests: dict[str, str] = {}
        seen: Counter[str] = Counter()
        for harness, listing in listings.items():
            try:
                listing.result()
            except CannotList as error:
                build.broken.setdefault(harness.program.target, str(error))
            places = _doctests(harness) if harness.program.is_rustdoc else self._functions(harness)
            for name in harness.names:
                file, test = places[name]
                seen[test] += 1
                test += f"#{seen[test]}" if seen[test] > 1 else ""
                if is_wanted(test, file):
                    tests[test] = file
                    self._ids.setdefault(harness, {})[name] = test
        loaded = (t for t in build.built if t not in build.broken and relative(t.root))
        emit("collected", tests=tests, modules=sorted({f for t in loaded for f in _sources(t)}))
        self._report_broken()

    def _may_be_wanted(self, program: Program) -> bool:
        """False for doctests that cannot be selected, since listing those is slow."""
        if self._files is None or not program.is_rustdoc:
            return True
        files = {*plan["files"], *(f for test, f in plan["tests"].items() if "::doctest[" in test)}
        return any(file.endswith(".md") or file in _sources(program.target) for file in files)

    def _functions(self, harness: Harness) -> dict[str, tuple[str, str]]:
        """Each test's file and id. Where crates may share the file, the id names the crate."""
        target, workspace = harness.program.target, self._build.workspace
        listed = re.findall(r"(?m)^(.+\.rs):$", text_of(f"{harness.program.words[0]}.d"))
        compiled = {
            os.path.normpath(os.path.join(workspace, f.replace("\\ ", " "))) for f in listed
        }
        libraries = (t for t in self._build.targets if t[:2] == (target.manifest, "lib"))
        of_library = {file for library in libraries for file in files_of(library.root)}
        home = target.root[: -len("main.rs")] if target.root.endswith("/main.rs") else target.root
        places = {}
        for name in harness.names:
            file = file_of_test(name, target.root, compiled)
            is_own = target.kind == "lib" or (file.startswith(home) and file not in of_library)
            path = name if is_own else f"{target.name}::{name}"
            places[name] = _in_project(file), f"{_in_project(file)}::{path}"
        return places

    def _report_broken(self) -> None:
        """Fail each file with tests in a target that does not compile."""
        shown: set[str] = set()
        reported: set[str] = set()
        for target, words in self._build.broken.items():
            fields = self._described(words, os.path.dirname(target.manifest))
            if words not in shown:
                shown.add(words)
                _say(fields["detail"])
            error = re.search(r"(?m)^(error.*)(?:\n *--> (.*))?", fields["detail"])
            if error:
                fields["message"] = ": ".join(filter(None, [error[2], error[1]]))
            sources = [f for f in files_of(target.root) if HOLDS_TESTS.search(text_of(f))]
            for file in map(_in_project, sources or [target.root]):
                if file not in reported and (self._files is None or file in self._files):
                    reported.add(file)
                    _report(file, "failed", **fields, file=file, covers=file)

    def _run_program(self, harness: Harness, ids: dict[str, str]) -> list[str]:
        """Run and report a program's tests, and return the names of those that failed.

        If the process dies, the rest run one at a time, which shows whose doing that is.
        """
        waiting = dict(ids)
        held: list[str] = []  # Failures, whose words come at the end of the output.
        crashed: list[str] = []
        is_serial = False
        while True:
            names = [name for name in ids if name in waiting or name in held]
            run = Run(harness, names, self._log, is_serial, is_shown=True)
            unfinished = self._follow(run, names, waiting, held, ids)
            if not unfinished:
                break
            if is_serial or len(names) == 1:
                culprit = unfinished[0]
                waiting.pop(culprit, None)
                held = [name for name in held if name != culprit]
                crashed.append(culprit)
                fields = self._described(run.output[-3000:], harness.program.folder)
                fields["message"] = f"it ended the process with {_ending(run.exit_code)}"
                _report(ids[culprit], "failed", **fields)
                if not (waiting or held):
                    return crashed
            is_serial = True
        for name, words in run.said_of(held).items():
            _report(ids[name], "failed", **self._described(words, harness.program.folder))
        is_explained = held and (harness.is_custom or run.exit_code in (1, TESTS_FAILED))
        may_be_others = harness.program.is_rustdoc and len(names) < len(harness.names)
        if (run.exit_code and not (is_explained or may_be_others)) or (is_serial and not crashed):
            _say("error: a test program failed, and none of its tests accounts for that")
            self._exit_code = TESTS_FAILED
        return [*held, *crashed]

    def _follow(
        self,
        run: Run,
        names: list[str],
        waiting: dict[str, str],
        held: list[str],
        ids: dict[str, str],
    ) -> list[str]:
        """Report outcomes as they come, but hold the failures. Return the unfinished tests."""
        unfinished = dict.fromkeys(names)
        started = ""

        def announce() -> None:
            # Tests start in order, so the first that has not ended is surely under way.
            nonlocal started
            first = next(iter(unfinished), "")
            if first != started and first in waiting:
                started = first
                emit("started", id=ids[first])

        announce()
        warned = 0
        for name, outcome in run:
            if (name, outcome) == SILENCE:  # If a test hangs, the words will never come.
                for each in held[warned:]:
                    _report(ids[each], "failed", message=NO_WORDS_YET)
                warned = len(held)
                continue
            unfinished.pop(name, None)
            if waiting.pop(name, None) and outcome == "failed":
                held.append(name)
            elif name not in held:
                _report(ids[name], outcome)
            announce()
        return list(unfinished)

    def _repeat(self, tests: dict[Harness, list[str]], settings: dict[str, Any]) -> None:
        """Run tests again while that is quick, which spares the host a new build to spot flakes."""
        began = time.monotonic()
        for _ in range(settings["times"]):
            outcomes = {}
            for harness, names in tests.items():
                run = Run(harness, names, self._log, is_serial=False, is_shown=False)
                outcomes.update({self._ids[harness][name]: end for name, end in run if name})
            emit("repeat", outcomes=outcomes)
            if time.monotonic() > began + settings["seconds"]:
                break
        emit("aside", seconds=time.monotonic() - began)

    def _described(self, words: str, folder: str) -> dict[str, str]:
        """A failure's message, detail and origin, with paths within the project."""
        files = []

        def located(place: re.Match[str]) -> str:
            # A backtrace's paths start at the test's folder, and the compiler's at the workspace.
            start = folder if place[2].startswith("./") else self._build.workspace
            path = os.path.join(start, place[2])
            if not (relative(path) and os.path.isfile(path)):
                return place[0]
            files.append(relative(path))
            return place[1] + relative(path)

        detail = PLACE.sub(located, NOISE.sub("", words)).strip()
        message = (PANIC.findall(detail) or [detail])[-1].strip() or "it failed"
        return {"message": message, "detail": detail, "origin": files[0] if files else ""}


def _doctests(harness: Harness) -> dict[str, tuple[str, str]]:
    """Each doctest's file and id. An item's examples are numbered, since their lines may move."""
    parts = {name: DOCTEST.match(name) for name in harness.names}
    lines = {name: int(part["line"]) if part else 0 for name, part in parts.items()}
    places = {}
    count: Counter[str] = Counter()
    for name in sorted(parts, key=lines.__getitem__):
        part = parts[name]
        path, item = part.group("file", "item") if part else (harness.program.target.root, name)
        file = _in_project(os.path.join(harness.program.folder, path))
        test = "::".join(filter(None, [file, item, "doctest"]))
        count[test] += 1
        places[name] = file, f"{test}[{count[test]}]"
    return places


def _report(test: str, outcome: str, **fields: str) -> None:
    emit_result(test, outcome, reached=None, **fields)  # Nothing watches what a binary reaches for.


def _say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def _sources(target: Target) -> Sequence[str]:
    return [_in_project(file) for file in files_of(target.root)]


def _in_project(path: str) -> str:
    return relative(path) or os.path.relpath(path, os.path.realpath(PROJECT))


def _ending(exit_code: int) -> str:
    return f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
