"""Finding the failures in a long text, each of them once."""

import bisect
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from . import patterns
from .excerpt import Span

LONGEST_LINE = 500
# A pattern that matches more often than this is only tried again near the end.
MOST_MATCHES = 30_000
END_CHARACTERS = 100_000
LINES_BEFORE, LINES_AFTER = 3, 8


class Log:
    """A request as lines. Its `text` has a newline at both ends, as the patterns expect."""

    def __init__(self, request: str) -> None:
        # A log that was copied from a web page is indented with no-break spaces.
        self.text = f"\n{request}\n".replace("\xa0", " ")

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def line_at(self, position: int) -> Span:
        """The line around a position; of a very long line, only the part that is near."""
        earliest, latest = max(0, position - LONGEST_LINE), position + LONGEST_LINE
        start = max(earliest, self.text.rfind("\n", earliest, position) + 1)
        end = self.text.find("\n", position, latest)
        return Span(start, latest if end < 0 else end)

    def lines(self, start: int, end: int | None = None) -> Iterator[Span]:
        """Whole lines, the first and last of them cut to the range."""
        end = len(self.text) - 1 if end is None else min(end, len(self.text) - 1)
        while start < end:
            stop = self.text.find("\n", start, end)
            stop = end if stop < 0 else stop
            yield Span(start, stop)
            start = stop + 1

    def last_lines(self, count: int) -> list[Span]:
        """The last lines, or the end of each if it is very long."""
        lines = list(self.lines(max(1, len(self.text) - count * LONGEST_LINE)))
        return [self.line_at(line.end) for line in lines[-count:]]

    def is_noise(self, line: Span) -> bool:
        """Whether a line is about a test that did not fail, or a frame of a runtime's own code."""
        text = self[line][: 2 * LONGEST_LINE]
        if patterns.RUNTIME_FRAME.search(text) or patterns.PASSING.search(text):
            return True
        # pytest also lists ids as they start, and with their warnings and durations.
        if not patterns.PYTEST_ID.search(text):
            return False
        return not any(pattern.search(f"\n{text}\n") for pattern in patterns.FAILED_TESTS)

    def failed_tests(self) -> list[Span]:
        """A line for each test that failed. pytest's summary is preferred, as it has the message."""
        found: dict[str, Span] = {}
        for pattern in patterns.FAILED_TESTS:
            for match in self._matches(pattern):
                line = self.line_at(match.start() + 1)
                name = _name_in(self[line])
                if name not in found or self[line].startswith(patterns.IN_SUMMARY):
                    found[name] = line
        return list(found.values())

    def reports(self) -> list[Span]:
        """What a runner says of each failed test, from its heading on."""
        return [Span(m.start() + 1, m.end()) for m in self._matches(patterns.TEST_REPORT)]

    def tracebacks(self) -> list[Span]:
        """The Python tracebacks, each with the line of its exception."""
        return [Span(*match.span()) for match in self._matches(patterns.TRACEBACK)]

    def distinct(self, blocks: list[Span]) -> list[Span]:
        """The blocks, without those that repeat an earlier one but for heading and numbers."""
        found: dict[bytes, Span] = {}
        for block in blocks:
            if shape := shape_of(self[block].partition("\n")[2]):
                found.setdefault(shape, block)
        return list(found.values())

    def errors(self) -> list[Span]:
        """The lines that state an exception, a panic or a compiler's error."""
        matches = (match for pattern in patterns.ERRORS for match in self._matches(pattern))
        return self._distinct_lines(match.start() + 1 for match in matches)

    def hints(self) -> list[Span]:
        """The lines that only have a word such as "failed"."""
        # One byte a character, so that positions stay as they are.
        lowered = self.text.encode("ascii", "replace").lower().decode()
        words = [re.compile(rf"{word}(?<!\w{word})") for word in patterns.HINT_WORDS]
        starts = (match.start() for word in words for match in self._matches(word, lowered))
        return self._distinct_lines(at for at in starts if patterns.HINTS.match(self.text, at))

    def around(self, line: Span) -> list[Span]:
        """A line and its neighbours, up to the first that is noise on each side."""
        before = list(self.lines(max(1, line.start - LONGEST_LINE), line.start - 1))[1:]
        after = self.lines(line.end + 1, line.end + 2 * LONGEST_LINE)
        found = [line]
        for side in (reversed(before[-LINES_BEFORE:]), islice(after, LINES_AFTER)):
            for neighbour in side:
                if self.is_noise(neighbour) or self.text[neighbour.end] != "\n":
                    break
                found.append(neighbour)
        return found

    def _distinct_lines(self, positions: Iterable[int]) -> list[Span]:
        found: dict[bytes, Span] = {}
        for line in map(self.line_at, positions):
            found.setdefault(shape_of(self[line]), line)
        return sorted(found.values())

    def _matches(self, pattern: re.Pattern[str], text: str = "") -> Iterator[re.Match[str]]:
        text = text or self.text
        for count, match in enumerate(pattern.finditer(text), 1):
            yield match
            if count == MOST_MATCHES:
                yield from pattern.finditer(text, max(match.end(), len(text) - END_CHARACTERS))
                return


def shape_of(text: str) -> bytes:
    """A text without its digits, hex digits and spacing, so that a repeat of it is equal."""
    return text.encode().translate(None, b"0123456789abcdef \t\n")


def outside(spans: list[Span], blocks: list[Span]) -> list[Span]:
    """The spans that start in none of the blocks, which must not overlap each other."""
    blocks = sorted(blocks)

    def is_inside(span: Span) -> bool:
        index = bisect.bisect(blocks, span.start, key=lambda block: block.start)
        return index > 0 and span.start < blocks[index - 1].end

    return [span for span in spans if not is_inside(span)]


def _name_in(line: str) -> str:
    if "::" in line and (test_id := patterns.TEST_ID.search(line)):
        return test_id[0]
    name = line.strip().removeprefix("FAIL: ").removeprefix("ERROR: ")
    return name.partition(" ... ")[0]
