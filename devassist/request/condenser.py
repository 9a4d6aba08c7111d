"""Condensing a long request to the person's words and the failures."""

import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from . import patterns
from .excerpt import Excerpt, Span
from .log import LONGEST_LINE, Log, outside, shape_of

MORE_FAILED = "[More tests failed than there is room to name.]"
MAX_CHARACTERS = 12_000
MAX_PROSE_CHARACTERS = 100_000
OPENING_CHARACTERS = 2000
SHORTEST_BLOCK, LONGEST_BLOCK = 700, 3000
ROOM_FOR_DETAILS = 4500
ROOM_FOR_WORDS = 1000
LAST_LINES = 6
LINES_WITH_TOTALS = 100
MOST_ALIKE = 2
FEWEST_WORDS = 6
FEW_TEST_LINES = 20
MOST_HINTS = 10
MOST_TRIED = 200  # Of each kind of failure. Fewer than this would fill the room.
MOST_LINES_READ = 5000
NEAR_LINES = 25


def condense(request: str) -> str:
    """Cut a cleaned-up request to `MAX_CHARACTERS`. Prose, which has no noise, may be longer."""
    if len(request) <= MAX_CHARACTERS:
        return request
    log = Log(request)
    failed, reports, sentences = log.failed_tests(), log.reports(), _sentences(log)
    tracebacks = outside(log.tracebacks(), reports)
    errors = outside(outside(log.errors(), reports), tracebacks)
    has_failures = bool(failed or log.distinct(reports) or tracebacks or errors)
    if len(request) <= MAX_PROSE_CHARACTERS and _is_prose(log, sentences, has_failures):
        return request

    # What matters most chooses first.
    excerpt = Excerpt(log.text, MAX_CHARACTERS - len(MORE_FAILED) - 1)
    for line in _opening(log):
        excerpt.add(line)
    for line in reversed(log.last_lines(LINES_WITH_TOTALS)):
        if patterns.TOTALS.search(log[line]) and not log.is_noise(line):
            excerpt.add(line, keeping=MAX_CHARACTERS - OPENING_CHARACTERS - LONGEST_LINE)
    for line in failed:
        excerpt.add(_without_message(log, line), keeping=ROOM_FOR_DETAILS)
    _add_blocks(excerpt, log, log.distinct(reports), keeping=2 * ROOM_FOR_WORDS)
    _add_blocks(excerpt, log, log.distinct(tracebacks), keeping=3 * ROOM_FOR_WORDS // 2)
    _add_with_context(excerpt, log, _from_both_ends(errors))
    names = [_without_message(log, line) for line in failed]
    left_out = [name for name in names if not excerpt.add(name, keeping=ROOM_FOR_WORDS // 2)]
    for line in failed:
        excerpt.add(line, keeping=ROOM_FOR_WORDS // 2)
    for line in reversed(log.last_lines(LAST_LINES)):
        if not log.is_noise(line):
            excerpt.add(line)
    if not (failed or reports):
        hints = outside(log.hints(), tracebacks)
        _add_with_context(excerpt, log, _from_both_ends(hints)[:MOST_HINTS])
    for line in sentences:
        excerpt.add(Span(line.start, min(line.end, line.start + OPENING_CHARACTERS)))
    return f"{excerpt}\n{MORE_FAILED}" if left_out else str(excerpt)


def _opening(log: Log) -> Iterator[Span]:
    """The first lines, up to where a runner's output or a repetition begins."""
    seen: Counter[bytes] = Counter()
    is_in_pytest = False
    for line in log.lines(1):
        text = log[line][:OPENING_CHARACTERS]
        shape = shape_of(text)
        seen[shape] += 1
        is_in_pytest = is_in_pytest or "= test session starts =" in text
        # Before that, a line with a test's id is the person's own.
        if log.is_noise(line) and (is_in_pytest or patterns.PASSING.search(text)):
            return
        if len(shape) > 3 and seen[shape] > MOST_ALIKE:
            return
        if line.end > OPENING_CHARACTERS:
            if len(text) > LONGEST_LINE:
                yield Span(line.start, max(line.start, OPENING_CHARACTERS))
            return
        yield line


def _sentences(log: Log) -> list[Span]:
    """The lines near either end that a person seems to have written, each once."""
    last_part = max(MAX_PROSE_CHARACTERS, len(log.text) - OPENING_CHARACTERS)
    first, last = log.lines(1, MAX_PROSE_CHARACTERS + 1), list(log.lines(last_part))[1:]
    found: dict[bytes, Span] = {}
    for line in [*first, *last]:
        if _is_sentence(log[line][:LONGEST_LINE]):
            found.setdefault(shape_of(log[line]), line)
    return list(found.values())


def _is_sentence(line: str) -> bool:
    words = line.split()
    plain = sum(word.strip(".,;:!?()\"'").isalpha() for word in words)
    if plain < FEWEST_WORDS or plain < 0.6 * len(words):
        return False
    return not (patterns.PASSING.search(line) or patterns.PYTEST_ID.search(words[0]))


def _is_prose(log: Log, sentences: list[Span], has_failures: bool) -> bool:
    if has_failures:
        return 2 * sum(end - start for start, end in sentences) > len(log.text)
    return sum(map(log.is_noise, log.lines(1))) < FEW_TEST_LINES


def _without_message(log: Log, line: Span) -> Span:
    """A line of pytest's summary up to the end of its id, so that more ids fit."""
    if log[line].startswith(patterns.IN_SUMMARY) and (found := patterns.TEST_ID.search(log[line])):
        return Span(line.start, line.start + found.end())
    return line


def _from_both_ends(spans: list[Span]) -> list[Span]:
    """The spans in the order last, first, last but one and so on.

    A log ends with its failure, and starts with the cause.
    """
    pairs = zip(reversed(spans), spans, strict=True)
    return [span for pair in islice(pairs, MOST_TRIED) for span in pair][: len(spans)]


def _add_with_context(excerpt: Excerpt, log: Log, lines: list[Span]) -> None:
    lines = [line for line in lines if not log.is_noise(line)]
    room_for_context = max(ROOM_FOR_WORDS // 2, excerpt.room // 2)
    kept = [line for line in lines if excerpt.add(line, keeping=room_for_context)]
    for line in kept:
        for neighbour in log.around(line):
            excerpt.add(neighbour, keeping=ROOM_FOR_WORDS // 2)


def _add_blocks(excerpt: Excerpt, log: Log, blocks: list[Span], keeping: int) -> None:
    """Add the key lines of each block.

    Each gets an even share of the room, while that is enough to be of use.
    """
    for number, block in enumerate(_from_both_ends(blocks)):
        room = excerpt.room - keeping
        if room < SHORTEST_BLOCK // 2:
            return
        share = min(LONGEST_BLOCK, max(SHORTEST_BLOCK, room // (len(blocks) - number)))
        floor = max(keeping, excerpt.room - share)
        for line in _by_importance(log, block):
            if not excerpt.add(line, keeping=floor):
                break


def _by_importance(log: Log, block: Span) -> list[Span]:
    """A block's heading, then its lines by how near they are to one that states the failure."""
    whole = islice(log.lines(*block), MOST_LINES_READ)
    lines = [Span(start, min(end, start + LONGEST_LINE)) for start, end in whole]
    heading, *body = [lines[0], *(line for line in lines[1:] if not log.is_noise(line))]
    is_key = [bool(patterns.KEY_LINE.search(log[line])) for line in body]
    # Only the first of a run, or a long diff would crowd out the code that failed.
    keys = [n for n, key in enumerate(is_key) if key and not (n and is_key[n - 1])]
    keys = keys or [len(body) - 1]

    def rank(number: int) -> tuple[int, int]:
        after = bisect.bisect(keys, number)
        distance = min(abs(number - key) for key in keys[max(0, after - 1) : after + 1])
        return distance, -number  # The innermost frame is the last.

    ranked = sorted(range(len(body)), key=rank)
    return [heading, *(body[number] for number in ranked if rank(number)[0] <= NEAR_LINES)]
