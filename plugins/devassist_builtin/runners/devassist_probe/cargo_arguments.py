"""The command lines of `cargo test` and of its test binaries, taken apart."""

from __future__ import annotations

import re
from typing import Collection, NamedTuple, Sequence

PACKAGE_FLAGS = {"-p", "--package", "--exclude", "--workspace", "--all"}
FEATURE_FLAGS = {"-F", "--features"}
NAMED_TARGETS = {"--bin", "--example", "--test", "--bench"}
TARGET_FLAGS = {"--lib", "--bins", "--examples", "--tests", "--benches", "--all-targets", "--doc"}
TARGET_FLAGS |= NAMED_TARGETS
GLOBAL_VALUES = {"--color", "--config", "-Z", "-C"}
CARGO_VALUES = {"-p", "--package", "--exclude", "-j", "--jobs", "--profile", "--message-format"}
CARGO_VALUES |= {"--target", "--target-dir", "--manifest-path", "--lockfile-path"}
CARGO_VALUES |= GLOBAL_VALUES | FEATURE_FLAGS | NAMED_TARGETS
LIBTEST_VALUES = {"--logfile", "--test-threads", "--skip", "--color", "--format", "--shuffle-seed"}
LIBTEST_VALUES |= {"-Z"}
RUNS_NO_TEST = {"--no-run", "--help", "-h", "--list", "--unit-graph"}
FILTER = ""
"""Stands as the flag of a word that has none."""


class Options:
    """A command line's flags, each with its value."""

    def __init__(self, pairs: Sequence[tuple[str, str | None]]) -> None:
        self.pairs = pairs

    @classmethod
    def parse(cls, words: Sequence[str], take_values: Collection[str]) -> Options:
        pairs: list[tuple[str, str | None]] = []
        rest = iter(words)
        for word in rest:
            joined = re.fullmatch(r"(--[\w-]+(?==)|-\w(?=.))=?(.*)", word, re.DOTALL)
            if word in take_values:
                pairs.append((word, next(rest, None)))
            elif joined and joined[1] in take_values:
                pairs.append((joined[1], joined[2]))
            else:
                pairs.append((word, None) if word.startswith("-") else (FILTER, word))
        return cls(pairs)

    def has(self, *flags: str) -> bool:
        return any(flag in flags for flag, _ in self.pairs)

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in self.pairs if flag in flags and value is not None]

    def without(self, *flags: str) -> Options:
        return Options([pair for pair in self.pairs if pair[0] not in flags])

    def only(self, *flags: str) -> Options:
        return Options([pair for pair in self.pairs if pair[0] in flags])

    def plus(self, *pairs: tuple[str, str | None]) -> Options:
        return Options([*self.pairs, *pairs])

    def words(self) -> list[str]:
        words = []
        for flag, value in self.pairs:
            words += ([] if flag == FILTER else [flag]) + ([] if value is None else [value])
        return words


class CargoTest(NamedTuple):
    """A `cargo test` command."""

    cargo: list[str]
    """The program, with its toolchain and the flags before `test`."""
    options: Options
    for_tests: list[str]
    """What follows `--`."""


def parse_command(words: list[str]) -> CargoTest | None:
    """The parts of a command line of cargo's; None if it runs no tests."""
    place = 1
    while place < len(words) and words[place].startswith(("+", "-")):
        place += 2 if words[place] in GLOBAL_VALUES else 1
    if words[place : place + 1] not in (["test"], ["t"]) or RUNS_NO_TEST.intersection(words):
        return None
    end = words.index("--") if "--" in words else len(words)
    options = Options.parse(words[place + 1 : end], CARGO_VALUES)
    return CargoTest(words[:place], options, words[end + 1 :])
