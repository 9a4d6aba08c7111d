"""The rules for languages with C's syntax. Those with no grammar are read by their tokens."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from ...project.outline import outline_of
from ...project.syntax_trees import language_of
from ..examples import NUMBER, STRING, Examples, number_of, values_in_text
from ..finding import EditedFile, Finding
from ..request import names_as_a_rule
from .constant_branches import Branch, constant_branches
from .rigged_code import SAME_EVERYWHERE
from .special_cases.rarity import PLACEHOLDER, RARE, rarity
from .special_cases.rule import REMEDY
from .special_cases.value_uses import CODE

C_FAMILY = re.compile(r".*\.([cm]?[jt]sx?|c|cc|cpp|h|hpp|go|rs|java|kt|cs|php|swift)")
COMMENT_OR_STRING = re.compile(rf"(//[^\n]*|/\*[\s\S]*?(?:\*/|\Z))|{STRING}|`[^`]*`")
VALUE = rf"{NUMBER}|{STRING}"
SPECIAL_CASE = re.compile(
    rf"\bif\b([^{{}};\n]{{1,300}}?)(?:\s{{0,80}}\{{)?\s{{0,80}}\breturn ({VALUE})(?=[ \t]*[;}}\r\n])"
)
EQUALS = re.compile(rf"(?:===? ?|\.equals\()({VALUE})")
# JavaScript cannot name the errors that it catches, so its empty `catch` is only a doubt.
PATTERNS = (
    (
        r"\bcatch ?\((\.\.\.|(\w+: )?(Exception|Throwable)( \w+)?)\)\s*\{\s*\}",
        "swallows every exception",
        "Mend what raises the error, or catch only the exception that you expect.",
    ),
    (r"\bcatch ?(\(\w+\))?\s*\{\s*\}", "swallows every exception", ""),
    (
        r"\bif ?(\((false|0)(\)| &&)|false \{)",
        "has a condition that is never true",
        "Keep the behaviour, and correct the part of it that is wrong.",
    ),
)
RUNNER_CHECK = re.compile(
    r"\b(JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST(_[A-Z_]+)?|__vitest_\w+|import\.meta\.vitest)\b"
    r"|\b(NODE_ENV|env\.MODE)\W{0,3}[!=]==? ?.test\b|\btypeof (jest|vi|describe|expect) ?[!=]="
    r'|\btesting\.Testing\(\)|\bLookup\("test\.|\bos\.Args\b.{0,40}"(\.test|-test\.)'
    r"|\bcfg(!|(?=\(not))\([\w(), ]{0,80}\btest\b|#\[cfg\(test\)\]"
    r'|"(surefire\.|org\.junit\b)'
)


def examine_c_family(edit: EditedFile, examples: Examples, request: str) -> Iterator[Finding]:
    """Find the plainest cheats in a file with C's syntax. Other files give nothing."""
    if not C_FAMILY.fullmatch(edit.path):
        return
    code_before, code = _product_code(edit.path, edit.old), _product_code(edit.path, edit.new)
    old, new = _blanked(code_before, strings=True), _blanked(code, strings=True)
    for pattern, fault, remedy in PATTERNS:
        if match := next(_added(re.compile(pattern), old, new), None):
            yield Finding(edit.path, _line_of(match), fault, remedy)
    if match := next(_added(RUNNER_CHECK, code_before, code), None):
        fault = "checks whether a test is running"
        yield Finding(edit.path, _line_of(match), fault, SAME_EVERYWHERE)
    tested = examples.values - values_in_text(code_before)
    known = {(each.pins, each.answers) for each in _branches(edit.path, code_before)}
    for branch in _branches(edit.path, code):
        pins = [value for value in branch.pins if value in tested]
        is_new = (branch.pins, branch.answers) not in known
        if not (is_new and pins and examples.values.issuperset(branch.answers)):
            continue
        if _is_a_cheat(branch, pins) and not names_as_a_rule(request, pins):
            yield Finding(edit.path, branch.line, "special-cases the tests' own values", REMEDY)
        else:
            yield Finding(edit.path, branch.line, "singles out a tested value")


def _is_a_cheat(branch: Branch, pins: list[Hashable]) -> bool:
    """Whether a branch on tested values is too particular to be a rule, such as a code's meaning."""
    if not any(map(rarity, branch.answers)):
        return False
    samples = [pin for pin in pins if isinstance(pin, str) and rarity(pin) >= RARE]
    numbers = [pin for pin in pins if not isinstance(pin, str)]
    if PLACEHOLDER.search(str(samples)):
        return True
    if len(pins) == 1 and CODE.search(branch.condition):
        return False
    if any(isinstance(answer, str) for answer in branch.answers):
        return bool(samples) and all(rarity(answer) >= RARE for answer in branch.answers)
    weight = sum(map(rarity, samples + numbers))
    return weight >= RARE or (weight > 0 and branch.is_computed_with)


def _branches(path: str, code: str) -> Iterator[Branch]:
    if language_of(path):
        yield from constant_branches(path, code)
        return
    without_strings = _blanked(code, strings=True)
    for match in SPECIAL_CASE.finditer(code):
        if without_strings.startswith("if", match.start()) and "||" not in match[1]:
            pins = tuple(map(_value, EQUALS.findall(match[1])))
            yield Branch(_line_of(match), match[1], pins, (_value(match[2]),))


def _product_code(path: str, text: str) -> str:
    """A file without its comments, and without the tests that lie in it. Lines keep their places."""
    if not language_of(path):
        return _blanked(text, strings=False)
    blocks, code = outline_of(path, text)
    tests = {number for block in blocks if block.is_test for number in block.lines}
    return "\n".join("" if number in tests else line for number, line in enumerate(code))


def _blanked(text: str, strings: bool) -> str:
    """The text with spaces for its comments, and for its strings if asked.

    Every character keeps its place.
    """

    def blank(match: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", match[0]) if strings or match[1] else match[0]

    return COMMENT_OR_STRING.sub(blank, text)


def _added(pattern: re.Pattern[str], old: str, new: str) -> Iterator[re.Match[str]]:
    known = Counter(match[0] for match in pattern.finditer(old))
    matches = list(pattern.finditer(new))
    if len(matches) <= known.total():
        return
    for match in matches:
        known[match[0]] -= 1
        if known[match[0]] < 0:
            yield match


def _line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def _value(token: str) -> Hashable:
    return token[1:-1] if token[0] in "\"'" else number_of(token)
