"""The wrong function, attribute, constant or keyword."""

from __future__ import annotations

import ast
import difflib
import functools
import sys
from typing import Any, Iterator

from ...source import DEFINITIONS, dotted, last_name
from ..context.brackets import ATOM
from ..context.inference import KNOWN, agreement
from ..context.signatures import accepts, parameters_of
from ..context.site import BUILTINS, Site
from ..edit import Edit, fading, shared, similarity
from .variables import wanted_name
from .well_known import EVERYDAY_BUILTINS, MIXED_UP, TAKE_TWO

BUILT_IN_TYPES = {kind.__name__: kind for kind in (str, bytes, list, dict, set, tuple)}


@functools.lru_cache(maxsize=None)
def _mixed_up_with(name: str) -> list[str]:
    groups = [group for group in map(str.split, MIXED_UP) if name in group]
    return [other for group in groups for other in group if other != name]


def _suggested(site: Site, name: str) -> list[str]:
    return [site.project.suggestions[name]] if name in site.project.suggestions else []


@functools.lru_cache(maxsize=None)
def _likeness(old: str, new: str) -> float:
    return 0.3 + 5 * similarity(old, new) ** 2


def _call_fit(site: Site, node: Any, name: str) -> float:
    """A factor for how well a function of that name could take the call's arguments."""
    call = site.parent(node)
    functions = site.project.definitions.get(name)
    if functions:
        return 1.5 if any(accepts(function, call) for function in functions) else 0.03
    calls = site.project.calls.get(name)
    if calls:
        return 1.2 if any(len(other.args) == len(call.args) for _, other in calls) else 0.2
    return 0.4 if (len(call.args) > 1) == (name in TAKE_TWO) else 0.1


def _is_misfit(site: Site, node: Any) -> bool:
    """Whether the function that is called cannot take these arguments."""
    name = last_name(node)
    return name in site.project.miscalled or _call_fit(site, node, name) < 0.05


def other_global(site: Site, node: Any) -> Iterator[Edit]:
    """Replace a name with another function, class or constant."""
    if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)):
        return
    old, names = node.id, site.usage.globals
    if old in site.project.undefined:
        close = difflib.get_close_matches(old, sorted(site.visible), 4, 0.5)
        for new, weight in fading((*_suggested(site, old), *close), 1.0, 4):
            yield site.replace(node, new, weight)
    is_local = old in site.variables_at(node) or old in ("self", "cls")
    if is_local and not site.is_value(node):
        return
    mixed = [] if is_local else [name for name in _mixed_up_with(old) if name in site.visible]
    for new, weight in fading(mixed, 0.7 if len(mixed) < 3 else 0.4, 10):
        yield site.replace(node, new, weight, ATOM)
    inner = [n.name for n in site.scope.nodes[1:] if isinstance(n, DEFINITIONS)]
    everyday = EVERYDAY_BUILTINS.split() if site.is_called(node) or old in KNOWN else []
    scores = {}
    for new in (*inner, *names, *everyday):
        is_alike = type(names.get(new)) is type(names.get(old))
        if site.is_called(node):
            fit = _call_fit(site, node, new) * (1 if is_alike else 0.5)
        elif is_local:
            fit = float(isinstance(names.get(new), (ast.Assign, ast.AnnAssign)))
        else:
            fit = 1 if is_alike else 0.1
        if new != old and fit:
            is_unused = not site.usage.reads[new] and new not in BUILTINS
            is_near = new in site.scope.reads
            scores[new] = fit * _likeness(old, new)
            if is_unused:
                scores[new] *= 3
            elif is_near:
                scores[new] *= 2
    if is_local:
        budget, most = 0.08, 5
    else:
        budget = 0.5 if old in BUILTINS else 1.2
        most = 40 if site.is_called(node) else 24
    if site.is_called(node) and _is_misfit(site, node):
        budget = 3.0
    if isinstance(names.get(old), ast.Import):
        budget = 0.1
    for new, weight in shared(scores, budget, most):
        yield site.replace(node, new, weight, ATOM)


def _attributes_of(site: Site, node: ast.Attribute) -> dict[str, float]:
    """Score the attributes that the owner may have, by how sure that is."""
    project, owner, kind = site.project, last_name(node.value), site.type_of(node.value)
    options: dict[str, float] = {}
    if kind in ("", "NoneType"):  # Whatever is taken from things that have this attribute too.
        kind = next((k for k, t in BUILT_IN_TYPES.items() if hasattr(t, node.attr)), "")
        for taken in project.taken_from.values():
            if node.attr in taken and owner not in ("self", "cls"):
                options.update(dict.fromkeys(taken, 0.25))
    has = project.attributes.get(kind) or dir(BUILT_IN_TYPES.get(kind, object))
    module = dotted(node.value)
    if (
        isinstance(site.usage.globals.get(module.partition(".")[0]), ast.Import)
        and module in sys.modules
    ):
        has = list(vars(sys.modules[module]))
    for name in has:
        if not name.startswith("__"):
            options[name] = 0.8 if name in project.attribute_reads else 0.25
    if not owner:
        return options
    for name, count in project.taken_from.get(owner, {}).items():
        is_elsewhere = owner == "self" and kind in project.attributes and name not in has
        options[name] = 0.1 if is_elsewhere else min(count, 9) ** 0.4
    if owner not in ("self", "cls"):
        return options
    for around in site.source.ancestors(node):
        if isinstance(around, ast.ClassDef):
            for member in (each for each in around.body if isinstance(each, DEFINITIONS)):
                if not member.name.startswith("__"):
                    options[member.name] = 1.5 if project.attribute_reads[member.name] else 3
            options.update({field[5:]: 1.5 for field in site.fields})
    return options


def other_attribute(site: Site, node: Any) -> Iterator[Edit]:
    """Replace an attribute or a method with another of the same owner."""
    if not isinstance(node, ast.Attribute):
        return
    old, end, project = node.attr, site.source.span(node)[1], site.project
    if not site.source.text.endswith(old, 0, end):
        return
    owner, scores = site.text_of(node.value), _attributes_of(site, node)
    scores.pop(old, None)
    kind, parent = site.type_of(node), site.parent(node)
    # In `self.a = b`, each side says what the other should be called.
    wanted = (
        last_name(parent.value)
        if node in getattr(parent, "targets", ())
        else wanted_name(site, node)
    )
    if isinstance(node.ctx, ast.Store) and wanted not in ("", old):
        scores.setdefault(wanted, 1.0)
    for new in scores:
        is_method = new in project.called_methods or new in project.definitions
        if site.is_called(node):
            fit = _call_fit(site, node, new) * (
                1 if is_method or not project.attribute_reads[new] else 0.1
            )
        else:
            fit = 0.1 if new in project.called_methods else 1
            other = site.types.get(f"{owner}.{new}") or project.usual_types.get(new, "")
            fit *= agreement(kind, other) ** 0.4
            fit *= 4 if new in project.attribute_reads and not project.attribute_reads[new] else 1
        fit *= 1 + 8 * similarity(wanted, new.lstrip("_")) ** 3 if wanted else 1
        scores[new] *= fit * _likeness(old, new) * (2 if f"{owner}.{new}" in site.terms else 1)
    mixed = _mixed_up_with(old)
    budget = 0.6 if mixed else 1.4
    if old in site.project.undefined:
        budget = 3.0
    budget *= 2 if site.is_called(node) and _is_misfit(site, node) else 1
    budget *= 0.3 if wanted == old.lstrip("_") else 1
    options = [
        *fading(_suggested(site, old), 1.0, 2),
        *fading(mixed, 0.7 if len(mixed) < 3 else 0.5, 8),
        *shared(scores, budget, 40),
    ]
    yield from (Edit(end - len(old), end, new, weight) for new, weight in options)


def missing_or_extra_attribute(site: Site, node: Any) -> Iterator[Edit]:
    """Turn `a.b` into `a`, or `a` into `a.b`."""
    if not (isinstance(node, (ast.Name, ast.Attribute)) and site.is_value(node)):
        return
    if isinstance(node, ast.Attribute):
        weight = 0.01 if last_name(node.value) in ("self", *site.usage.globals) else 0.07
        yield site.replace(node, site.text_of(node.value), weight)
    taken: dict[str, int] = site.project.taken_from.get(last_name(node), {})
    scores = {n: count**0.5 for n, count in taken.items() if n not in site.project.called_methods}
    for new, weight in shared(scores, 0.2, 5):
        yield site.replace(node, f"{site.text_of(node)}.{new}", weight, ATOM)


def other_keyword_name(site: Site, node: Any) -> Iterator[Edit]:
    """Rename a call's keyword argument."""
    if not (isinstance(node, ast.Call) and node.keywords):
        return
    name = last_name(node.func)
    known = [k.arg for _, call in site.project.calls.get(name, ()) for k in call.keywords]
    for function in site.project.definitions.get(name, ()):
        known += parameters_of(function)[0][len(node.args) :]
        known += [each.arg for each in function.args.kwonlyargs]
    given = {keyword.arg for keyword in node.keywords}
    for keyword in node.keywords:
        start = site.source.text.rfind(f"{keyword.arg}", 0, site.source.span(keyword.value)[0])
        if keyword.arg:
            scores = {new: _likeness(keyword.arg, new) for new in known if new and new not in given}
            budget = 2.0 if f"argument '{keyword.arg}'" in site.clues.messages else 0.4
            for new, weight in shared(scores, budget, 6):
                yield Edit(start, start + len(keyword.arg), new, weight)


RULES = (other_global, other_attribute, missing_or_extra_attribute, other_keyword_name)
