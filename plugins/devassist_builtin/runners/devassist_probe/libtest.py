"""Listing and running the tests of one Rust test program.

Outcomes come from libtest's log file, which nothing that a test prints can get into. Its JSON
format is unstable, and the variable that unlocks it would reach the tests.
"""

from __future__ import annotations

import mmap
import os
import re
import subprocess
import sys
import time
from select import select
from typing import Collection, Iterator, Sequence

from .cargo_arguments import FILTER, LIBTEST_VALUES, Options
from .cargo_build import COLOUR, Program

MAIN = "main"
"""The one test of a program that has `harness = false`."""
OF_LIBTEST = (b"RUST_TEST_SHUFFLE_SEED", b"test_main_static")
OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
LOG_LINE = re.compile(r"(ok|failed|ignored)[: ]")
GOES_ON = "failed: panic did not contain expected string"  # Its last word is no test's name.
DEPRECATED = re.compile(rb"warning: `--logfile` is deprecated\n?")
DOCTEST = re.compile(r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)")
PROGRESS = r"^[.i]*(?: \d+/\d+)?$|^test |^(?:\S+ --- )?FAILED$|^failures:"  # Or an empty line.
OURS_TO_SET = ("--logfile", "--format", "--fail-fast", "--report-time", "--shuffle")
MAX_OUTPUT = 32 * 1024**2
SILENCE = ("", "")
SILENT_SECONDS = 20


class CannotList(Exception):
    """The program failed before it had listed its tests."""


class Harness:
    """A test program, with the arguments that the user gave it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        start, given = program.words[:1], program.words[1:]
        if program.is_rustdoc:
            start, given, rest = [], [], iter(program.words)
            for word in rest:
                if word == "--test-args":
                    given += next(rest).split()
                else:
                    start.append(word)
        self._start = start
        self._options = Options.parse(given, LIBTEST_VALUES).without(*OURS_TO_SET)
        self.is_custom = not (program.is_rustdoc or _links_libtest(start[0]))
        self.names: list[str] = []
        """Of the tests that the user's filters leave, in the order in which they start."""

    def find_tests(self) -> None:
        if self.is_custom:
            self.names = [MAIN]
            return
        with self._spawn(self._options.plus(("--list", None))) as process:
            output = process.communicate()[0].decode(errors="replace")
        if process.returncode:
            raise CannotList(COLOUR.sub("", output))
        self.names = list(dict.fromkeys(re.findall(r"(?m)^(.+): (?:test|benchmark)$", output)))

    def start(self, names: Sequence[str], log: str, is_serial: bool) -> subprocess.Popen[bytes]:
        """Start these tests. Some more doctests may run, since their names cannot be passed whole."""
        options = self._options.plus(("--logfile", log))
        if len(names) < len(self.names):
            options = options.without(FILTER, "--exact")
            if self.program.is_rustdoc:
                options = options.plus(*((FILTER, name.split()[-1]) for name in names))
            else:
                options = options.plus(("--exact", None), *((FILTER, name) for name in names))
        if is_serial:
            options = options.without("--test-threads").plus(("--test-threads", "1"))
        return self._spawn(options)

    def _spawn(self, options: Options) -> subprocess.Popen[bytes]:
        words = options.words()
        if self.program.is_rustdoc:
            words = [f"--test-args={word}" for word in words]
        return subprocess.Popen(
            self.program.words if self.is_custom else [*self._start, *words],
            cwd=self.program.folder,
            env=self.program.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )


class Run:
    """One process of a harness. Iterating runs it, and gives each name and outcome as it comes.

    `SILENCE` comes in between, whenever no test has ended for a while.
    """

    def __init__(
        self, harness: Harness, names: Sequence[str], log: str, is_serial: bool, is_shown: bool
    ) -> None:
        self._harness, self._names, self._log = harness, names, log
        self._is_serial, self._is_shown = is_serial, is_shown
        self._printed = bytearray()
        self._outcome = ""
        self.exit_code = 0
        self.output = ""

    def __iter__(self) -> Iterator[tuple[str, str]]:
        os.mkfifo(self._log)  # A plain file would be emptied by each group of doctests.
        log = os.open(self._log, os.O_RDWR | os.O_NONBLOCK)
        try:
            with self._harness.start(self._names, self._log, self._is_serial) as process:
                yield from self._follow(process, log)
        finally:
            os.close(log)
            os.remove(self._log)
        self.exit_code = process.returncode
        self.output = COLOUR.sub("", self._printed.decode(errors="replace"))
        if self._harness.is_custom:
            yield MAIN, "failed" if self.exit_code else "passed"

    def _follow(self, process: subprocess.Popen[bytes], log: int) -> Iterator[tuple[str, str]]:
        assert process.stdout
        names, unread, heard = set(self._names), b"", time.monotonic()
        pipes, reads_left = [log, process.stdout.fileno()], 64
        # A child that a test left behind may hold the output open, and even go on printing.
        while reads_left:
            is_over = process.poll() is not None
            reads_left -= is_over
            ready = select(pipes, [], [], 0 if is_over else 0.1 if pipes[1:] else 0.002)[0]
            if is_over and not ready:
                return
            for pipe in ready:
                data = os.read(pipe, 1 << 16)
                if pipe == log:
                    *lines, unread = (unread + data).split(b"\n")
                    heard = time.monotonic()
                    for line in lines:
                        yield from self._read(line.decode(errors="replace"), names)
                elif data:
                    self._show(DEPRECATED.sub(b"", data))
                else:
                    pipes.remove(pipe)
            if time.monotonic() > heard + SILENT_SECONDS:
                heard = time.monotonic()
                yield SILENCE

    def _read(self, line: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
        """Read a line of the log. A message of several lines may come between outcome and name."""
        if not self._outcome and (start := LOG_LINE.match(line)):
            self._outcome = OUTCOMES[start[1]]
        endings = (line[space.end() :] for space in re.finditer(" ", line))
        name = next((ending for ending in endings if ending in names), None)
        if name and self._outcome and line != GOES_ON:
            yield name, self._outcome
            self._outcome = ""
        elif DOCTEST.search(line):  # One that was not asked for.
            self._outcome = ""

    def _show(self, data: bytes) -> None:
        self._printed += data
        if len(self._printed) > 2 * MAX_OUTPUT:
            del self._printed[:-MAX_OUTPUT]
        if self._is_shown:
            sys.stdout.buffer.write(data)
            sys.stdout.flush()

    def said_of(self, failed: Collection[str]) -> dict[str, str]:
        """What the output holds on each failed test: its section, or else its panic."""
        said = dict.fromkeys(failed, self.output if self._harness.is_custom else "")
        heads = re.finditer(r"(?m)^(?:---- (.+) stdout ----|failures:|successes:)\n", self.output)
        marks = [head for head in heads if not head[1] or head[1] in said]
        for head, following in zip(marks, marks[1:]):
            if head[1]:
                said[head[1]] = self.output[head.end() : following.start()].strip()
        for name in said:
            if "panicked at" not in said[name]:  # The output may not have been captured.
                panic = rf"(?ms)^thread '{re.escape(name)}'[^\n]* panicked at.*?(?={PROGRESS}|\Z)"
                said[name] = "".join([*re.findall(panic, self.output), said[name]])
        return said


def _links_libtest(binary: str) -> bool:
    """Whether a binary has the standard harness, which none of cargo's messages says."""
    with open(binary, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return any(content.find(mark) >= 0 for mark in OF_LIBTEST)
