"""What the failures say: their tracebacks, and the names and values in the failing tests."""

from __future__ import annotations

import ast
import contextlib
import difflib
import re
from typing import Any, Callable, Iterator

from .source import FUNCTIONS, Source, last_name

FRAME = re.compile(r'File "(.+?)", line (\d+)|^(\S.*?\.py):(\d+):', re.MULTILINE)
QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")


class Clues:
    def __init__(self, failures: list[dict[str, str]], read: Callable[[str], Source]) -> None:
        self.messages = "\n".join(failure["message"] for failure in failures)
        self.tracebacks = [_frames(failure["detail"]) for failure in failures]
        """Each failure's files and lines, outermost first."""
        self.names: set[str] = set()
        """What the failing tests call and read."""
        self.literals: list[Any] = []
        self.title_words: set[str] = set()
        self.corrections: list[tuple[str, str]] = []
        """Where two strings in a message differ: one's text, and the other's."""
        for failure in failures:
            title = re.split(r"::|\.", failure["id"].partition("[")[0])[-1]
            self.title_words |= words_of(title) - {"test"}
            with contextlib.suppress(OSError):
                self._read_test(read(failure["file"]), title)
            self.literals += failure["id"].partition("[")[2][:-1].split("-")  # Its parameters.
            quoted = list(_quoted_strings(failure["message"]))[:2]
            self.literals += quoted
            if len(quoted) == 2:
                self.corrections += [*_differences(*quoted), *_differences(*quoted[::-1])]
        self.corrections = list(dict.fromkeys(self.corrections))

    def _read_test(self, source: Source, title: str) -> None:
        for test in source.parents:
            if isinstance(test, FUNCTIONS) and test.name == title:
                nodes = [node for statement in test.body for node in ast.walk(statement)]
                self.names.update(filter(None, map(last_name, nodes)))
                self.literals += [node.value for node in nodes if isinstance(node, ast.Constant)]


def words_of(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _frames(detail: str) -> list[tuple[str, int]]:
    return [(m[1] or m[3], int(m[2] or m[4])) for m in FRAME.finditer(detail)]


def _quoted_strings(message: str) -> Iterator[str]:
    for quoted in QUOTED.findall(message.partition("\n")[0]):
        with contextlib.suppress(SyntaxError, ValueError, Warning):
            yield ast.literal_eval(quoted)


def _differences(one: str, other: str) -> Iterator[tuple[str, str]]:
    for pattern in (r"\w+|\W", r"(?s)."):
        old, new = re.findall(pattern, one), re.findall(pattern, other)
        changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
        for kind, a, b, c, d in changes if len(changes) < 8 else []:
            # An insertion needs a neighbour to hold on to.
            for left, right in [(0, 0), (1, 0), (0, 1)] if kind != "equal" else []:
                before = "".join(old[max(a - left, 0) : b + right])
                if before:
                    yield before, "".join(new[max(c - left, 0) : d + right])
