"""Arguments and elements that are swapped, missing or extra; calls that are missing or extra."""

from __future__ import annotations

import ast
import itertools
import re
from typing import Any, Iterator

from ..source import FUNCTIONS, last_name
from .site import COLLECTIONS, NUMBERS, Edit, Site, fading

# A call that may be missing around a value, the types that it suits, and its weight.
WRAPPERS = (
    ("abs({})", NUMBERS, 0.25),
    ("int({})", ("float", "str", "Decimal"), 0.2),
    ("float({})", ("str",), 0.12),
    ("round({})", ("float",), 0.15),
    ("str({})", (*NUMBERS, "PosixPath"), 0.15),
    ("len({})", COLLECTIONS, 0.15),
    ("list({})", ("list", "tuple", "set", "generator", "map", "filter", "zip", "range"), 0.15),
    ("sorted({})", ("list", "set", "dict"), 0.2),
    ("reversed({})", ("list", "range"), 0.1),
    ("set({})", ("list",), 0.08),
    ("{}.strip()", ("str",), 0.2),
    ("{}.lower()", ("str",), 0.2),
    ("{}.upper()", ("str",), 0.1),
    ("{}.copy()", ("list", "dict", "set"), 0.2),
    ("{}.items()", ("dict",), 0.25),
    ("{}.values()", ("dict",), 0.25),
    ("{}()", ("method", "function", "builtin_function_or_method"), 0.3),
)
USUAL_ARGUMENTS = {
    "sorted": ("reverse=True", "key=len"),
    "sort": ("reverse=True", "key=len"),
    "enumerate": ("1",),
    "round": ("2", "1"),
    "split": ("1",),
    "rsplit": ("1",),
    "replace": ("1",),
    "pop": ("0", "None"),
    "get": ("0", '""', "[]"),
    "max": ("default=0", "default=None", "key=len"),
    "min": ("default=0", "default=None", "key=len"),
    **dict.fromkeys(("compile", "match", "search", "findall", "sub"), ("flags=re.IGNORECASE",)),
}
MAX_NEIGHBOURS = 4


def _members(node: Any) -> list[Any]:
    if isinstance(node, ast.Call):
        return [*node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node, ast.Dict):
        return list(node.values)
    return list(node.elts) if isinstance(node, (ast.Tuple, ast.List, ast.Set)) else []


def swapped_members(site: Site, node: Any) -> Iterator[Edit]:
    members = _members(node)
    reach = MAX_NEIGHBOURS if len(members) <= 8 else 1
    for place, one in enumerate(members):
        for other in members[place + 1 : place + 1 + reach]:
            yield site.swap(one, other, 0.6 if len(members) <= 4 else 0.25)


def extra_member(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.Dict):
        return
    members = _members(node)
    for before, member in zip(members, members[1:]):
        yield Edit(site.source.span(before)[1], site.source.span(member)[1], "", 0.2)
    if isinstance(node, ast.Call) and len(members) == 1:
        yield Edit(site.source.span(node.func)[1], site.source.span(node)[1], "()", 0.15)
    elif len(members) > 1:
        yield Edit(site.source.span(members[0])[0], site.source.span(members[1])[0], "", 0.12)


def missing_argument(site: Site, node: Any) -> Iterator[Edit]:
    if not isinstance(node, ast.Call):
        return
    name, members = last_name(node.func), _members(node)
    passed = {*map(last_name, members), *(keyword.arg for keyword in node.keywords), "self", "cls"}
    spare = [variable for variable in site.variables if variable not in passed]
    options = [*fading(USUAL_ARGUMENTS.get(name, ()), 0.35, 3)]
    for parameter in _parameters_of(site, name):
        if parameter in spare:
            options.append((f"{parameter}={parameter}", 0.6))
        elif parameter not in passed and f"self.{parameter}" in site.types:
            options.append((f"{parameter}=self.{parameter}", 0.5))
    is_short = f"{name}() missing" in site.clues.messages
    by_position = [*fading(spare, 0.55 if is_short else 0.12, 5)]
    end = max((site.source.span(m)[1] for m in members), default=site.source.span(node)[1] - 1)
    for new, weight in options + ([] if node.keywords else by_position):
        yield _inserted(site, node, end, f", {new}" if members else new, weight)
    for argument, (new, weight) in itertools.product(node.args if is_short else [], by_position):
        yield _inserted(site, node, site.source.span(argument)[0], f"{new}, ", weight)


def missing_element(site: Site, node: Any) -> Iterator[Edit]:
    """A list of constants that lacks one which the failing test uses."""
    members = [] if isinstance(node, (ast.Call, ast.Dict)) else _members(node)
    if members and all(isinstance(member, ast.Constant) for member in members):
        values = [member.value for member in members]
        alike = [v for v in site.clues.literals if type(v) is type(values[-1])]
        if all(isinstance(value, str) and len(value) == 1 for value in values):
            alike = re.findall(r"[^\w\s]", "".join(alike))
        alike = [value for value in alike if value not in values]
        end, quote = site.source.span(members[-1])[1], site.text_of(members[-1])[-1]
        for value, weight in fading(alike, 0.15, 6):
            new = repr(value).replace("'", '"') if quote == '"' else repr(value)
            yield _inserted(site, node, end, f", {new}", weight)


def _inserted(site: Site, node: Any, offset: int, new: str, weight: float) -> Edit:
    start, end = site.source.span(node)
    return Edit(
        start, end, site.source.text[start:offset] + new + site.source.text[offset:end], weight
    )


def _parameters_of(site: Site, name: str) -> Iterator[str]:
    for node in site.source.parents:
        if isinstance(node, FUNCTIONS):
            called = (
                getattr(site.parent(node), "name", "") if node.name == "__init__" else node.name
            )
            if called == name:
                yield from (each.arg for each in (*node.args.args, *node.args.kwonlyargs))


def missing_call(site: Site, node: Any) -> Iterator[Edit]:
    kinds = (ast.Name, ast.Attribute, ast.Call, ast.BinOp, ast.Subscript, ast.ListComp)
    if not (site.functions and site.is_value(node) and isinstance(node, kinds)):
        return
    for template, suited, weight in WRAPPERS:
        inner = site.atom(node) if template.startswith("{") else site.text_of(node)
        yield site.replace(node, template.format(inner), weight * site.fit(node, suited))
    if isinstance(node, ast.Call) and isinstance(site.functions[0], ast.AsyncFunctionDef):
        yield site.replace(node, f"await {site.text_of(node)}", 0.5)


def extra_call(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.Call):
        if len(node.args) == 1:
            inner = node.args[0]
            replace = site.replace if site.atom(inner)[0] != "(" else site.replace_loosely
            yield replace(node, site.text_of(inner), 0.25)
        if isinstance(node.func, ast.Attribute):
            yield site.replace(node, site.text_of(node.func.value), 0.25)
        if not _members(node):
            yield site.replace(node, site.text_of(node.func), 0.15)


def forgiving_lookup(site: Site, node: Any) -> Iterator[Edit]:
    is_lookup = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
    if is_lookup and "KeyError" in site.clues.messages:
        owner = site.text_of(node.value)
        key = site.text_of(node)[len(owner) + 1 : -1]
        for default in ("", ", 0"):
            yield site.replace(node, f"{owner}.get({key}{default})", 0.4)


RULES = (
    swapped_members,
    extra_member,
    missing_argument,
    missing_element,
    missing_call,
    extra_call,
    forgiving_lookup,
)
