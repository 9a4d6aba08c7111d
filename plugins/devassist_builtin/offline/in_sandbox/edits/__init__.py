"""The kinds of slip, one family a file.

A rule takes a `Site` and one of its nodes, and yields edits. An edit's weight, from 0 to 1, says
how often people need that edit at such a node. To add a kind, add a rule to `RULES`.
"""

from __future__ import annotations

from typing import Iterator

from ..source import is_docstring
from . import calls, conditions, names, numbers, operators, statements, strings, syntax
from .site import Edit, Site

RULES = (
    *operators.RULES,
    *numbers.RULES,
    *strings.RULES,
    *names.RULES,
    *calls.RULES,
    *conditions.RULES,
    *statements.RULES,
)


def edits_at(site: Site) -> Iterator[Edit]:
    for node in () if is_docstring(site.statement) else site.nodes:
        for rule in RULES:
            yield from rule(site, node)


__all__ = ["Edit", "Site", "edits_at", "syntax"]
