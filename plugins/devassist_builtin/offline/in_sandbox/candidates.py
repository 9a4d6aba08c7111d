"""Every edit at every suspect, once each, in the order worth trying."""

from __future__ import annotations

import time
from typing import Any, Callable, Iterator, NamedTuple

from .clues import Clues
from .edits import Edit, Site, edits_at, syntax
from .source import Source, lines_of

MAX_IMPORTING_COST = 4.0
RANK_DECAY = 0.03
ROOMY_STATEMENT = 60
"""With more edits than this, as in a long table, each one is less likely."""
QUOTE_WIDTH = 70


class Candidate(NamedTuple):
    path: str
    edit: Edit
    likelihood: float
    suspect: int
    """Its place in the ranking."""
    function_line: int
    """The first line of the outermost function to swap, or 0 if only a fresh import will do."""


def candidates_for(
    findings: dict[str, Any], read: Callable[[str], Source], deadline: float
) -> list[Candidate]:
    clues = Clues(findings["failures"], read)
    suspects = findings["suspects"]
    unique: dict[tuple[str, int, int, str], Candidate] = {}
    for place, suspect in enumerate(suspects):
        source = read(suspect["path"])
        edits = [
            (edit, _function_to_swap(source, statement, edit, findings))
            for statement, edit in _edits(source, suspect["line"], clues, findings)
            if edit.weight > 0 and source.text[edit.start : edit.end] != edit.new
        ]
        suspicion = (suspect["score"] / suspects[0]["score"]) ** 2 / (1 + RANK_DECAY * place)
        suspicion *= min(1.0, ROOMY_STATEMENT / (len(edits) or 1)) ** 0.5
        for edit, function_line in edits:
            candidate = Candidate(source.path, edit, suspicion * edit.weight, place, function_line)
            key = (source.path, *_essence(source, edit))
            if key not in unique or unique[key].likelihood < candidate.likelihood:
                unique[key] = candidate
        if time.monotonic() > deadline:
            break
    # An edit that needs a fresh import waits, and the longer the larger the project is.
    cost = min(max(1.0, 2 * findings["suite_seconds"]), MAX_IMPORTING_COST)
    return sorted(unique.values(), key=lambda c: -c.likelihood / (1 if c.function_line else cost))


def _edits(
    source: Source, line: int, clues: Clues, findings: dict[str, Any]
) -> Iterator[tuple[Any, Edit]]:
    if not source.is_valid:
        yield from ((None, edit) for edit in syntax.edits_near(source, line))
    for statement in source.statements_on(line):
        site = Site(source, statement, clues, findings["types"], findings["attributes"])
        yield from ((statement, edit) for edit in edits_at(site))


def _function_to_swap(source: Source, statement: Any, edit: Edit, findings: dict[str, Any]) -> int:
    functions = source.functions_around(statement)
    if not functions or findings["cannot_import"]:
        return 0
    # What a function did at import stays done, whatever its code is afterwards.
    body = range(functions[0].body[0].lineno, functions[0].end_lineno + 1)
    if any(line in body for line in findings["run_at_import"].get(source.path, ())):
        return 0
    is_inside = edit.start > source.span(functions[-1])[0]
    return lines_of(functions[-1])[0] if is_inside else 0


def _essence(source: Source, edit: Edit) -> tuple[int, int, str]:
    """The edit without the ends that it leaves as they were."""
    old, new = source.text[edit.start : edit.end], edit.new
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    return edit.start + head, edit.end - tail, new[head : len(new) - tail]


def _shared_start(one: str, other: str) -> int:
    differences = (place for place, (a, b) in enumerate(zip(one, other)) if a != b)
    return next(differences, min(len(one), len(other)))


def as_fix(candidate: Candidate, source: Source, name: str) -> dict[str, Any]:
    """For the host."""
    edit = candidate.edit
    old = source.text[edit.start : edit.end]
    start, _, inserted = _essence(source, edit)
    return {
        "path": source.path,
        "start": edit.start,
        "old": old,
        "new": edit.new,
        "line": source.text.count("\n", 0, start) + 1 + inserted.startswith("\n"),
        "name": name,
        "summary": _summary(old, edit.new),
        "likelihood": candidate.likelihood,
    }


def _summary(old: str, new: str) -> str:
    if old.strip() == new.strip():
        return f"the indentation of {_quoted(old)}"
    if not old:
        return f"the code by adding {_quoted(new)}"
    if not new:
        return f"the code by removing {_quoted(old.lstrip(', '))}"
    shared = _shared_start(old, new)
    if shared > QUOTE_WIDTH // 2 and max(len(old), len(new)) > QUOTE_WIDTH:
        old, new = (f"...{text[shared - 20 :]}" for text in (old, new))
    return f"{_quoted(old)} to {_quoted(new)}"


def _quoted(code: str) -> str:
    code = " ".join(line.strip() for line in code.strip().splitlines())
    return f"`{code}`" if len(code) <= QUOTE_WIDTH else f"`{code[:QUOTE_WIDTH]}...`"
