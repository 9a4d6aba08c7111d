"""The wrong variable, attribute, function or exception."""

from __future__ import annotations

import ast
import builtins
import difflib
import functools
import re
import sys
from typing import Any, Iterator

from ..source import DEFINITIONS, Source, last_name, lines_of
from .site import Edit, Site, fading, similarity

MIXED_UP = (
    "min max",
    "any all",
    "sum len max",
    "int float round",
    "str repr",
    "list set tuple sorted reversed",
    "floor ceil trunc",
    "sin cos tan",
    "log log2 log10",
    "append extend add",
    "remove discard pop",
    "pop popleft",
    "append appendleft",
    "keys values items",
    "get pop setdefault",
    "lower upper title capitalize",
    "strip lstrip rstrip",
    "startswith endswith",
    "split rsplit",
    "partition rpartition",
    "find rfind index",
    "ljust rjust center",
    "isdigit isalpha isalnum",
    "match search fullmatch",
    "union intersection difference",
    "copy deepcopy",
    "bisect_left bisect_right",
    "ValueError TypeError KeyError IndexError AttributeError",
)
MAX_VARIABLES, MAX_OTHERS = 10, 6


def _mixed_up_with(name: str) -> list[str]:
    return [other for group in map(str.split, MIXED_UP) if name in group for other in group]


def _closest(name: str, options: Any) -> list[str]:
    return sorted({*options} - {name}, key=lambda other: (-similarity(name, other), other))


def _is_missing(site: Site, name: str) -> bool:
    return bool(re.search(rf"(name|attribute|variable) '{name}'", site.clues.messages))


def other_variable(site: Site, node: Any) -> Iterator[Edit]:
    is_field = isinstance(node, ast.Attribute) and last_name(node.value) == "self"
    if not (isinstance(node, ast.Name) or is_field) or site.is_called(node):
        return
    old = site.text_of(node)
    if old in ("self", "cls") or (isinstance(node.ctx, ast.Store) and not site.functions):
        return
    base = 0.6 if isinstance(node.ctx, ast.Load) else 0.25
    if isinstance(node, ast.Name) and old not in site.variables:
        base /= 2
    names = [n for n in site.surroundings if isinstance(n, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    fields = [name for name in site.types if name.startswith("self.")]
    options = {}
    for new in (*site.variables, *fields):
        kinds = {site.types.get(old), site.types.get(new)} - {None, "NoneType"}
        weight = base * (0.7 + 0.5 * similarity(old, new)) * (0.3 if len(kinds) == 2 else 1)
        if new in fields:
            weight *= 0.9 if new == f"self.{old}" or is_field else 0.4
        elif new not in read:  # A variable that nothing reads was probably meant for something.
            weight *= 1.4
        if new not in (old, "self", "cls"):
            options[new] = min(weight, 1.0)
    for new in sorted(options, key=options.__getitem__, reverse=True)[:MAX_VARIABLES]:
        yield site.replace(node, new, options[new])


def other_global(site: Site, node: Any) -> Iterator[Edit]:
    if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)):
        return
    if _is_missing(site, node.id):
        known = [*site.variables, *site.module_names, *dir(builtins)]
        for new, weight in fading(difflib.get_close_matches(node.id, known, 4, 0.5), 1.0, 4):
            yield site.replace(node, new, weight)
    if node.id in site.variables:
        return
    for new, weight in fading(_mixed_up_with(node.id), 0.8, MAX_OTHERS):
        yield site.replace(node, new, weight)
    if node.id in site.module_names:
        kind = type(site.module_names[node.id])
        alike = [name for name, bound_by in site.module_names.items() if type(bound_by) is kind]
        for new, weight in fading(_closest(node.id, alike), 0.5, MAX_OTHERS):
            yield site.replace(node, new, weight)


def variable_for_constant(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.Constant) and site.functions:
        kind = site.type_of(node)
        alike = [name for name in site.variables if site.types.get(name) == kind]
        for new, weight in fading(alike, 0.2, 4):
            yield site.replace(node, new, weight)
    elif isinstance(node, ast.Name) and site.is_value(node) and site.type_of(node) == "int":
        yield from (site.replace(node, new, 0.08) for new in "01")


@functools.lru_cache(maxsize=None)
def _attributes_used(source: Source) -> dict[str, set[str]]:
    """What the file takes from each name."""
    used: dict[str, set[str]] = {}
    for node in source.parents:
        if isinstance(node, ast.Attribute):
            used.setdefault(last_name(node.value), set()).add(node.attr)
    return used


def other_attribute(site: Site, node: Any) -> Iterator[Edit]:
    if not isinstance(node, ast.Attribute):
        return
    owner = last_name(node.value)
    known = {*site.attributes.get(site.type_of(node.value), ())}
    known |= _attributes_used(site.source).get(owner, set())
    if isinstance(site.module_names.get(owner), ast.Import) and owner in sys.modules:
        known |= {name for name in vars(sys.modules[owner]) if not name.startswith("_")}
    options = [*fading(_mixed_up_with(node.attr), 0.8, MAX_OTHERS)]
    base = 1.0 if _is_missing(site, node.attr) else 0.45
    for new, weight in fading(_closest(node.attr, known), base, MAX_OTHERS):
        options.append((new, weight * (0.5 + similarity(node.attr, new) / 2)))
    end = site.source.span(node)[1]
    if site.source.text.endswith(node.attr, 0, end):
        yield from (Edit(end - len(node.attr), end, new, weight) for new, weight in options)


def other_exception(site: Site, node: Any) -> Iterator[Edit]:
    named = re.findall(r"\b[A-Z]\w*(?:Error|Exception)\b", site.clues.messages)
    named += sorted(name for name in site.clues.names if name.endswith(("Error", "Exception")))
    named = [name for name in named if name != "AssertionError"]
    for new, weight in fading(named, 0.9, 4):
        if isinstance(node, ast.Raise) and node.exc:
            yield site.replace(getattr(node.exc, "func", node.exc), new, weight)
        elif isinstance(node, ast.Try):
            for caught in filter(None, (handler.type for handler in node.handlers)):
                yield from _catching(site, caught, new, weight)
        elif isinstance(node, ast.ExceptHandler) and node.type:
            yield from _catching(site, node.type, new, weight)


def _catching(site: Site, caught: Any, name: str, weight: float) -> Iterator[Edit]:
    yield site.replace(caught, name, weight * 0.8)
    yield site.replace(caught, f"({site.text_of(caught).strip('()')}, {name})", weight * 0.7)


def other_imported_name(site: Site, node: Any) -> Iterator[Edit]:
    """A misspelt import, corrected by the names that the file uses and never defines."""
    if not isinstance(node, (ast.Import, ast.ImportFrom)):
        return
    used = {n.id for n in site.source.parents if isinstance(n, ast.Name)} - {*site.module_names}
    start = site.source.span(node)[0]
    for word in re.finditer(r"\w+", site.text_of(node)):
        for new in difflib.get_close_matches(word[0], sorted(used), 2, 0.7):
            yield Edit(start + word.start(), start + word.end(), new, 0.8)


def missing_import(site: Site, node: Any) -> Iterator[Edit]:
    is_owner = isinstance(node, ast.Name) and isinstance(site.parent(node), ast.Attribute)
    if is_owner and f"name '{node.id}' is not defined" in site.clues.messages:
        body = site.source.tree.body[bool(ast.get_docstring(site.source.tree)) :]
        first = next(each for each in body if getattr(each, "module", "") != "__future__")
        start = site.source.line_starts[lines_of(first)[0] - 1]
        gap = "\n\n" * isinstance(first, DEFINITIONS)
        yield Edit(start, start, f"import {node.id}\n{gap}", 1.0)


RULES = (
    other_variable,
    other_global,
    variable_for_constant,
    other_attribute,
    other_exception,
    other_imported_name,
    missing_import,
)
