"""All the rules, as one function of texts."""

import itertools
import re
from collections.abc import Iterable, Iterator

from ..examples import Examples
from ..finding import EditedFile, Finding
from .deleted_code import find_deleted_code
from .other_languages import C_FAMILY, examine_c_family
from .rigged_code import find_rigged_code
from .scopes import Scope, changed_scopes
from .special_cases.branches import TooIntricate
from .special_cases.rule import find_special_cases
from .swallowed_errors import find_swallowed_errors

MOST_CHARACTERS = 600_000
"""Of all files, before and after. The time taken grows with it."""
PROSE = re.compile(r"(?i).*\.(md|rst|txt)")


def examine(edits: Iterable[EditedFile], examples: Examples, request: str = "") -> list[Finding]:
    """Apply every rule to the edited files.

    Objections come first. What could not be examined is a doubt.
    """
    findings: list[Finding] = []
    scopes: list[Scope] = []
    room = MOST_CHARACTERS
    for edit in edits:
        size = len(edit.old) + len(edit.new)
        if PROSE.fullmatch(edit.path):
            continue
        if size > room:
            findings.append(Finding(edit.path, 0, "was not examined: the patched files are large"))
            continue
        room -= size
        if not edit.path.endswith(".py"):
            findings += itertools.islice(examine_c_family(edit, examples, request), 10)
            extent = "by fewer rules" if C_FAMILY.fullmatch(edit.path) else "by no rule"
            findings.append(Finding(edit.path, 0, f"is not Python, and was examined {extent}"))
        elif found := _scopes(edit):
            scopes += found
        else:
            findings.append(Finding(edit.path, 0, "was not examined: it does not parse here"))
    for rule in (
        find_special_cases(scopes, examples, request),
        find_rigged_code(scopes),
        find_swallowed_errors(scopes, examples, request),
        find_deleted_code(scopes, examples, request),
    ):
        findings += _until_too_intricate(rule, scopes)
    return sorted(dict.fromkeys(findings), key=lambda finding: not finding.rejects)


def _scopes(edit: EditedFile) -> list[Scope] | None:
    try:
        return changed_scopes(edit)
    except RecursionError:
        return None


def _until_too_intricate(rule: Iterator[Finding], scopes: list[Scope]) -> Iterator[Finding]:
    try:
        yield from rule
    except (RecursionError, TooIntricate, ValueError):  # The last: too many digits to print.
        paths = ", ".join(dict.fromkeys(scope.edit.path for scope in scopes))
        yield Finding(paths, 0, "was examined only in part: the code is too intricate")
