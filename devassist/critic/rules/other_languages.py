"""The little that tokens alone can show, in languages with C's syntax."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from ..examples import NUMBER, STRING, Examples, number_of, values_in_text
from ..finding import EditedFile, Finding
from ..request import names_as_a_rule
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
    (
        r"\benv\.(JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST)\b|\btesting\.Testing\(\)|\bcfg!\(test\)",
        "checks whether a test is running",
        "Make the code behave the same with and without the tests.",
    ),
)


def examine_tokens(edit: EditedFile, examples: Examples, request: str) -> Iterator[Finding]:
    """Find the plainest cheats in a file with C's syntax. Other files give nothing."""
    if not C_FAMILY.fullmatch(edit.path):
        return
    old, new = _blanked(edit.old, strings=True), _blanked(edit.new, strings=True)
    for pattern, fault, remedy in PATTERNS:
        if match := next(_added(re.compile(pattern), old, new), None):
            yield Finding(edit.path, _line_of(match), fault, remedy)
    code_before, code = _blanked(edit.old, strings=False), _blanked(edit.new, strings=False)
    tested = examples.values - values_in_text(code_before)
    for match in _added(SPECIAL_CASE, code_before, code):
        pins = [value for value in map(_value, EQUALS.findall(match[1])) if value in tested]
        is_code = new.startswith("if", match.start())
        if is_code and pins and "||" not in match[1] and _value(match[2]) in examples.values:
            weights = [
                rarity(pin) for pin in pins if not isinstance(pin, str) or rarity(pin) >= RARE
            ]
            answer = _value(match[2])
            is_label = isinstance(answer, str) or (len(pins) == 1 and CODE.search(match[1]))
            may_be_a_rule = names_as_a_rule(request, pins) or (
                is_label and not PLACEHOLDER.search(str(pins))
            )
            if sum(weights) >= RARE and rarity(answer) and not may_be_a_rule:
                fault = "special-cases the tests' own values"
                yield Finding(edit.path, _line_of(match), fault, REMEDY)
            else:
                yield Finding(edit.path, _line_of(match), "singles out a tested value")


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
