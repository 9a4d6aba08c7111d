"""Every rule, and applying them to one statement.

A rule takes a `Site` and one of its nodes, and yields edits. An edit's weight, from 0 to 1, says
how often people need that edit at such a node. To add a kind, add a rule to its family's `RULES`.
"""

from __future__ import annotations

import math
from typing import Collection, Iterator

from ..source import is_docstring
from .context.site import Site
from .edit import Edit
from .rules import (
    arguments,
    calls,
    conditions,
    exceptions,
    guards,
    imports,
    members,
    names,
    numbers,
    operators,
    statements,
    strings,
    variables,
)

# Among edits of equal weight, the earlier rule's is tried first.
RULES = (
    *operators.RULES,
    *numbers.RULES,
    *strings.RULES,
    *variables.RULES,
    *names.RULES,
    *exceptions.RULES,
    *imports.RULES,
    *members.RULES,
    *arguments.RULES,
    *calls.RULES,
    *conditions.RULES,
    *guards.RULES,
    *statements.RULES,
)
MAX_NODES = 600


def edits_at(site: Site, first_lines: Collection[int] = ()) -> Iterator[Edit]:
    """Apply every rule to every node of a statement.

    In a table too long to cover, the entries on `first_lines` go first.
    """
    if is_docstring(site.statement):
        return
    source, idioms = site.source, site.project.idioms
    nodes = sorted(site.nodes, key=lambda node: node.lineno not in first_lines)
    for node in nodes[:MAX_NODES]:
        for edit in (edit for rule in RULES for edit in rule(site, node)):
            is_wanted = edit.weight > site.least and source.text[edit.start : edit.end] != edit.new
            if is_wanted and site.can_hold(node, edit.new):
                # Squeezed, so that likely edits keep their order and stay below 1.
                raw = edit.weight * idioms.factor(source, edit)
                yield Edit(edit.start, edit.end, edit.new, raw / math.hypot(raw, 0.8))
