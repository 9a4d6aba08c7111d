"""Imports that are misspelt or missing."""

from __future__ import annotations

import ast
import difflib
import re
from typing import Any, Iterator

from ...source import DEFINITIONS, lines_of
from ..context.site import Site
from ..edit import Edit


def other_imported_name(site: Site, node: Any) -> Iterator[Edit]:
    """Correct a misspelt import, by the names that the file uses and never defines."""
    if not isinstance(node, (ast.Import, ast.ImportFrom)):
        return
    used = {n.id for n in site.source.parents if isinstance(n, ast.Name)} - {*site.usage.globals}
    start = site.source.span(node)[0]
    for word in re.finditer(r"\w+", site.text_of(node)):
        for new in difflib.get_close_matches(word[0], sorted(used), 2, 0.7):
            yield Edit(start + word.start(), start + word.end(), new, 0.8)


def missing_import(site: Site, node: Any) -> Iterator[Edit]:
    """Import the module that a NameError complains of."""
    is_owner = isinstance(node, ast.Name) and isinstance(site.parent(node), ast.Attribute)
    if is_owner and f"name '{node.id}' is not defined" in site.clues.messages:
        body = site.source.tree.body
        if ast.get_docstring(site.source.tree):
            body = body[1:]
        first = next(each for each in body if getattr(each, "module", "") != "__future__")
        start = site.source.line_starts[lines_of(first)[0] - 1]
        gap = "\n\n" if isinstance(first, DEFINITIONS) else ""
        yield Edit(start, start, f"import {node.id}\n{gap}", 1.0)


RULES = (other_imported_name, missing_import)
