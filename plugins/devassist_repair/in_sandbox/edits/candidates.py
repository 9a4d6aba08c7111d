"""Every edit at every suspect, once each, in the order worth trying."""

from __future__ import annotations

import time
from typing import Any, Iterator, NamedTuple

from ..clues import Clues
from ..source import Read, Source, is_docstring, lines_of, own_nodes
from .context.project import ProjectIndex
from .context.site import Site
from .edit import Edit
from .reverts import reverts
from .rulebook import edits_at
from .syntax import edits_near

MAX_IMPORTING_COST = 4.0
ROOMY_STATEMENT = 25.0
"""Where the weights add up to more than this, as in a long table, each edit is less likely."""
FLOOR, CROWD = 0.00002, 1000
"""The least likelihood worth a try. It rises with each such number of candidates already made."""
MAX_A_STATEMENT = 800
"""The most edits of one statement, so that a long table does not crowd out the other suspects."""
MAX_STUDIED = 400_000
"""Characters of the project to learn its idioms from."""
UNUSED_ENTRY = 0.1
MAX_REVERTS = 150


class CandidateEdit(NamedTuple):
    """An edit to try, with its file and how likely it is to be the fix."""

    path: str
    edit: Edit
    likelihood: float
    """The edit's own weight times its line's suspicion."""
    suspect: int
    """Its place in the ranking."""
    function_line: int
    """The first line of the outermost function to swap, or 0 if only a fresh import will do."""
    is_revert: bool = False
    """It takes back a part of the recent change."""


def candidates_for(findings: dict[str, Any], read: Read, deadline: float) -> list[CandidateEdit]:
    """Make the edits of each suspect until the deadline: reverts first, then the likeliest.

    `findings` is what `locate` reported, with what the host added.
    """
    project = _index_project(findings, read)
    unique: dict[tuple[str, int, int, str], CandidateEdit] = {}

    def keep(candidate: CandidateEdit) -> None:
        key = (candidate.path, *candidate.edit.minimal(read(candidate.path).text))
        rival = unique.get(key)
        if not rival or (not rival.is_revert and rival.likelihood < candidate.likelihood):
            unique[key] = candidate

    for candidate in sorted(_reverts(findings, read), key=lambda c: -c.likelihood)[:MAX_REVERTS]:
        keep(candidate)
    for place, suspect in enumerate(findings["suspects"]):
        source, suspicion = read(suspect["path"]), _suspicion(findings["suspects"], place)
        least = FLOOR * (1 + len(unique) / CROWD) ** 2 / (suspicion or FLOOR)
        if least >= 1:
            break
        for statement, edits in _edits(project, source, suspect, least):
            swappable = _function_to_swap(source, statement, findings)
            for edit, share in edits:
                line = _line_if_inside(source, swappable, edit)
                keep(CandidateEdit(source.path, edit, suspicion * share, place, line))
        if time.monotonic() > deadline:
            break
    # An edit that needs a fresh import waits, and the longer the larger the project is.
    cost = min(max(1.0, 2 * findings["suite_seconds"]), MAX_IMPORTING_COST)
    return sorted(
        unique.values(),
        key=lambda c: (not c.is_revert, -c.likelihood / (1 if c.function_line else cost)),
    )


def _index_project(findings: dict[str, Any], read: Read) -> ProjectIndex:
    paths = [*(suspect["path"] for suspect in findings["suspects"]), *findings["run_at_import"]]
    sources, size = [], 0
    for path in dict.fromkeys(paths):
        if size < MAX_STUDIED:
            sources.append(read(path))
            size += len(sources[-1].text)
    clues = Clues(findings["failures"], read)
    return ProjectIndex(sources, clues, findings["types"], findings["attributes"])


def _suspicion(suspects: list[dict[str, Any]], place: int) -> float:
    return float((suspects[place]["score"] / suspects[0]["score"]) ** 2)


def _edits(
    project: ProjectIndex, source: Source, suspect: dict[str, Any], least: float
) -> Iterator[tuple[Any, list[tuple[Edit, float]]]]:
    """For each statement on the line, its edits, each with its share of the line's suspicion."""
    if not source.is_valid:
        edits = edits_near(source, suspect["line"])
        yield None, [(e, e.weight) for e in edits if source.text[e.start : e.end] != e.new]
    for statement in source.statements_on(suspect["line"]):
        entries = _entry_shares(statement, suspect.get("entries", []))
        weighed = []
        for edit in edits_at(Site(project, source, statement, least), entries):
            line = source.line_of(edit.minimal(source.text)[0]) if entries else 0
            weighed.append(
                (edit, edit.weight * (entries.get(line, UNUSED_ENTRY) if entries else 1))
            )
        share = min(1.0, ROOMY_STATEMENT / (sum(weight for _, weight in weighed) or 1)) ** 0.5
        weighed.sort(key=lambda pair: -pair[1])
        yield statement, [(edit, weight * share) for edit, weight in weighed[:MAX_A_STATEMENT]]


def _entry_shares(statement: Any, entries: list[int]) -> dict[int, float]:
    """A share of the suspicion for each line of the table entries that failing tests used.

    `entries` holds their first lines, the surest first.
    """
    shares = {line: max(UNUSED_ENTRY, 1 / (1 + 0.3 * place)) for place, line in enumerate(entries)}
    if not entries:
        return shares
    for node in own_nodes(statement):
        first = getattr(node, "lineno", 0)
        if first in entries and first != statement.lineno:
            for line in range(first, node.end_lineno + 1):
                shares.setdefault(line, shares[first])
    return shares


def _reverts(findings: dict[str, Any], read: Read) -> Iterator[CandidateEdit]:
    suspects = findings["suspects"]
    for path, earlier in (findings.get("earlier") or {}).items():
        places = [place for place, suspect in enumerate(suspects) if suspect["path"] == path]
        if not earlier or not suspects or not (places or path in findings["run_at_import"]):
            continue
        source = read(path)
        for edit in reverts(source, earlier):
            first, last = source.line_of(edit.start), source.line_of(max(edit.start, edit.end - 1))
            statement = source.statement_at.get(first)
            if statement and is_docstring(statement) and last <= statement.end_lineno:
                continue
            top = statement.lineno if statement else first
            near = [p for p in places if top - 1 <= suspects[p]["line"] <= last + 1]
            around = [p for p in places if suspects[p]["first"] <= first <= suspects[p]["last"]]
            place = (near or around or places or [0])[0]
            if near:  # Above any other edit's, since the failing tests come near the change.
                suspicion = 1 + _suspicion(suspects, place)
            elif around:
                suspicion = 1.0
            else:
                suspicion = 0.1
            line = _line_if_inside(source, _function_to_swap(source, statement, findings), edit)
            yield CandidateEdit(path, edit, suspicion * edit.weight, place, line, is_revert=True)


def _function_to_swap(source: Source, statement: Any, findings: dict[str, Any]) -> Any:
    """The outermost function around a statement, if new code for it would show an edit."""
    functions = source.functions_around(statement)
    if not functions or findings["cannot_import"]:
        return None
    # What a function did at import stays done, whatever its code is afterwards.
    body = range(functions[0].body[0].lineno, functions[0].end_lineno + 1)
    if any(line in body for line in findings["run_at_import"].get(source.path, ())):
        return None
    return functions[-1]


def _line_if_inside(source: Source, function: Any, edit: Edit) -> int:
    if not function:
        return 0
    start, end = source.span(function)[0], source.line_starts[function.end_lineno]
    return lines_of(function)[0] if start < edit.start <= edit.end <= end else 0
