"""The kinds of slip, one family a file.

A rule takes a `Site` and one of its nodes, and yields edits. An edit's weight, from 0 to 1, says
how often people need that edit at such a node. To add a kind, add a rule to `RULES`.
"""

from __future__ import annotations

from typing import Iterator

from ..source import is_docstring
from . import (
    arguments,
    calls,
    conditions,
    exceptions,
    guards,
    history,
    imports,
    names,
    numbers,
    operators,
    statements,
    strings,
    syntax,
    variables,
)
from .edit import Edit
from .project import Project
from .site import Site

RULES = (
    *operators.RULES,
    *numbers.RULES,
    *strings.RULES,
    *variables.RULES,
    *names.RULES,
    *exceptions.RULES,
    *imports.RULES,
    *arguments.RULES,
    *calls.RULES,
    *conditions.RULES,
    *guards.RULES,
    *statements.RULES,
)
MAX_NODES = 600


def edits_at(site: Site, least: float = 0.0) -> Iterator[Edit]:
    """Those whose rule gives them more than the `least` weight."""
    source, idioms = site.source, site.project.idioms
    for node in () if is_docstring(site.statement) else site.nodes[:MAX_NODES]:
        for rule in RULES:
            for edit in rule(site, node):
                if edit.weight > least and source.text[edit.start : edit.end] != edit.new:
                    # As odds, so that likely edits keep their order and stay below 1.
                    odds = 1.2 * edit.weight * idioms.factor(source, edit)
                    yield Edit(edit.start, edit.end, edit.new, odds / (1 + odds**2) ** 0.5)


__all__ = ["Edit", "Project", "Site", "edits_at", "history", "syntax"]
