"""What a search found, as the model reads it."""

from collections.abc import Set

from .citations import resolve
from .definitions import Definition
from .excerpts import best_lines, excerpt, numbered
from .nearest_test import NearestTest
from .search import Findings
from .size_limit import SizeLimit, size_of

WINDOW_LINES = (70, 50, 36, 30, 24, 24, 20, 20, 16, 16, 16, 16)
"""For each excerpt in turn. The likeliest should be enough to edit from."""
SHORT_WINDOW_LINES = 10
NAMES_PER_FILE, RUNNERS_UP_BYTES = 3, 1800
TEST_SHAPES = (2, 25, 24), (1, 25, 24), (1, 10, 9)
"""How many tests, lines of imports and lines of each test to show. The first that fits is used."""
FAILING_TEST_SHAPES = (
    (3, 15, 70),
    (2, 15, 70),
    (2, 10, 36),
    (1, 10, 50),
    *TEST_SHAPES[1:],
    (1, 0, 9),
)
PREFACE = "Found by a search of the project as it was at the start, the likeliest first."


def code_section(findings: Findings, size: int, shown: Set[tuple[str, int]] = frozenset()) -> str:
    """Excerpts of the best definitions, then the runners-up by name. `shown` is not repeated."""
    ranking = findings.ranking
    for_names = min(RUNNERS_UP_BYTES, size // 4)
    room = SizeLimit(size - for_names)
    preface = PREFACE
    if findings.files_left_out:
        preface += f" It is too large to search whole: {findings.files_left_out} files were not."
    if not room.add(preface):
        return ""
    windows = list(WINDOW_LINES)
    passed_over: list[Definition] = []
    for place, definition in enumerate(ranking.definitions):
        is_worth_trying = windows and place < 2 * len(WINDOW_LINES)
        text = (
            _new_excerpt(findings, definition, windows[0], room, shown) if is_worth_trying else ""
        )
        if text and room.add(text):
            windows.pop(0)
        elif (definition.path, definition.heading) not in shown:
            passed_over.append(definition)
    room.left += for_names
    told = {each.path for each in ranking.definitions if each not in passed_over}
    _add_runners_up(room, passed_over, [path for path in ranking.files if path not in told])
    return "" if room.text == preface else room.text


def _new_excerpt(
    findings: Findings,
    definition: Definition,
    most: int,
    room: SizeLimit,
    shown: Set[tuple[str, int]],
) -> str:
    """A definition's excerpt, or nothing if most of it has been shown.

    It shrinks so as to leave room for others.
    """
    cited = {c.line for c in findings.ranking.citations if c.path == definition.path and c.line}
    for lines in (most, (most + SHORT_WINDOW_LINES) // 2, SHORT_WINDOW_LINES):
        numbers = best_lines(definition, lines, findings.query.terms, cited)
        new = [number for number in numbers if (definition.path, number) not in shown]
        if len(new) <= len(numbers) // 2:
            return ""
        text = "\n" + excerpt(definition, new)
        if size_of(text) <= room.left // 2:
            break
    return text


def _add_runners_up(room: SizeLimit, definitions: list[Definition], files: list[str]) -> None:
    names: dict[str, list[str]] = {}
    for each in definitions:
        names.setdefault(each.path, []).append(f"{each.name[:80] or 'line'}:{each.heading}")
    heading = "\nLess likely:\n"
    for path in dict.fromkeys([*names, *files]):
        if room.add(f"{heading}{path} {', '.join(names.get(path, [])[:NAMES_PER_FILE])}".rstrip()):
            heading = ""


def nearest_test_section(findings: Findings, size: int) -> str:
    """The nearest test file's imports, and its closest tests under their classes' headings."""
    test = findings.test
    if not test or not test.closest:
        return ""
    cited = {c.line for c in resolve(findings.query.citations, [test.path]) if c.line}
    for count, opening, most in FAILING_TEST_SHAPES if test.has_failed else TEST_SHAPES:
        numbers = _opening(test)[:opening]
        for each in test.closest[:count]:
            numbers += [
                owner.heading for owner in test.definitions if owner.name == each.owner != ""
            ]
            numbers += best_lines(
                each, most, findings.query.terms, cited if test.has_failed else ()
            )
        lines = test.closest[0].file_lines
        text = f"{test.path} ({len(lines)} lines):\n{numbered(lines, sorted(set(numbers)))}"
        if size_of(text) <= size:
            return text
    return test.path if size_of(test.path) <= size else ""


def _opening(test: NearestTest) -> list[int]:
    """The lines before the first declaration, from the first that imports."""
    first = next((each for each in test.definitions if each.name), test.closest[0])
    lines = first.file_lines[: first.first - 1]
    starts = ("import ", "from ", "use ", "using ", "require", "#include", "const ", "package ")
    start = next((n for n, line in enumerate(lines) if line.startswith(starts)), len(lines))
    return list(range(start + 1, len(lines) + 1))
