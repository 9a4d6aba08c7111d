"""A passing edit as the host gets it, with the words that a person reads."""

from __future__ import annotations

from typing import Any

from ..edits.candidates import CandidateEdit
from ..edits.edit import shared_start
from ..source import Source
from .mutants import Mutant

QUOTE_WIDTH = 70


def as_fix(candidate: CandidateEdit, source: Source, name: str) -> dict[str, Any]:
    """Describe a candidate as the JSON data that the host reads."""
    edit = candidate.edit
    old = source.text[edit.start : edit.end]
    start, _, inserted = edit.minimal(source.text)
    return {
        "path": source.path,
        "start": edit.start,
        "old": old,
        "new": edit.new,
        "line": source.text.count("\n", 0, start) + (2 if inserted.startswith("\n") else 1),
        "name": name,
        "summary": _summary(old, edit.new),
    }


def slack_of(mutant: Mutant) -> str:
    """What a mutant that passes shows, to follow "the tests also pass"."""
    if mutant.replacement == "pass":
        return f"without {_quoted(mutant.code)}"
    return f"if {_quoted(mutant.code)} is always {mutant.replacement.lower()}"


def _summary(old: str, new: str) -> str:
    if old.strip() == new.strip():
        return f"the indentation of {_quoted(old)}"
    if not old:
        return f"the code by adding {_quoted(new)}"
    if not new:
        return f"the code by removing {_quoted(old.lstrip(', '))}"
    shared = shared_start(old, new)
    if shared > QUOTE_WIDTH // 2 and max(len(old), len(new)) > QUOTE_WIDTH:
        old, new = (f"...{text[shared - 20 :]}" for text in (old, new))
    return f"{_quoted(old)} to {_quoted(new)}"


def _quoted(code: str) -> str:
    code = " ".join(line.strip() for line in code.strip().splitlines())
    return f"`{code}`" if len(code) <= QUOTE_WIDTH else f"`{code[:QUOTE_WIDTH]}...`"
