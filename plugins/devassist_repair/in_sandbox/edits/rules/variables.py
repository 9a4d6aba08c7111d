"""The wrong variable or operand: the commonest slips of all."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ...source import last_name
from ..context.brackets import ATOM
from ..context.inference import NUMBERS, agreement
from ..context.signatures import parameters_of
from ..context.site import Site
from ..edit import Edit, fading, shared, similarity

LEADING = re.compile(r"(?:\w+[(\[]|\w+ (?:[-+*/%<>]|[=!<>]=|in) )\Z")
TRAILING = re.compile(r" (?:[-+*/%<>]|[=!<>]=|in|is) |\[")
UNREAD = 6.0
"""How much likelier a variable is if nothing else reads it."""


def wanted_name(site: Site, node: Any) -> str:
    """The name of a node's place: its keyword, its parameter, or what it is assigned to."""
    parent = site.parent(node)
    if isinstance(parent, ast.keyword):
        return parent.arg or ""
    if isinstance(parent, ast.Assign) and parent.value is node:
        return last_name(parent.targets[0]) if isinstance(parent.targets[0], ast.Attribute) else ""
    if isinstance(parent, ast.Call) and node in parent.args:
        for function in site.project.definitions.get(last_name(parent.func), ())[:1]:
            return "".join(parameters_of(function)[0][parent.args.index(node) :][:1])
    return ""


def _neighbours(site: Site, node: Any) -> list[Any]:
    """The nodes that a node is compared or combined with, or assigned to."""
    parent = site.parent(node)
    if isinstance(parent, (ast.BinOp, ast.Compare, ast.BoolOp, ast.Assign)):
        return [n for n in ast.iter_child_nodes(parent) if n is not node and hasattr(n, "lineno")]
    return []


def _suitability(site: Site, node: Any, options: dict[str, float]) -> dict[str, float]:
    """The options' scores, sharpened by their names and types."""
    old, kind, parent = site.text_of(node), site.type_of(node), site.parent(node)
    wanted, neighbours = wanted_name(site, node), _neighbours(site, node)
    beside = {site.text_of(each) for each in neighbours}
    if isinstance(getattr(node, "ctx", None), ast.Store):
        kind = ""  # What the target held was put there by the slip.
    # The slip may be why the type is what it is, so the place's own needs count as well.
    needed = "int" if type(parent).__name__ == "Slice" else ""
    if isinstance(parent, (ast.BinOp, ast.Compare)):
        other = site.type_of(neighbours[0])
        needed = other if other in (*NUMBERS, "str") else needed
    is_tested = getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp)
    is_tested |= isinstance(getattr(parent, "op", None), ast.Not)
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], (ast.In, ast.NotIn)):
        needed = "list" if node is not parent.left else ""
    # A name that stands before or after the same operator elsewhere plays the same part.
    start, end = site.source.span(node)
    before = LEADING.search(site.source.text, max(0, start - 30), start)
    after = TRAILING.match(site.source.text, end)
    scores = {}
    for new, score in options.items():
        if new == old or new in beside:
            continue
        name = new.rpartition(".")[2]
        new_kind = site.type_of(site.terms[new]) if new in site.terms else site.type_named(new)
        fit = max(agreement(kind, new_kind), agreement(needed, new_kind) if needed else 0)
        if is_tested:
            fit = max(fit, 0.6)
        if isinstance(parent, ast.Attribute):
            if parent.attr in site.project.taken_from.get(name, ()):
                fit = 3.0
            elif new_kind in site.project.attributes and new_kind != "NoneType":
                fit = 1.5 if parent.attr in site.project.attributes[new_kind] else 0.03
        score *= fit * (1 + 2 * similarity(last_name(node), name) ** 2)
        if (after and new + after[0] in site.scope.text) or (
            before and before[0] + new in site.scope.text
        ):
            score *= 3
        scores[new] = score * (1 + 4 * similarity(wanted, name) ** 2 if wanted else 1)
    return scores


def _variables(site: Site, node: Any) -> dict[str, float]:
    return {
        name: (UNREAD if site.is_unread(name) else 1.2) / (1 + 0.12 * place)
        for place, name in enumerate(site.variables_at(node)[:40])
    }


def _doubt(site: Site, node: ast.Name) -> float:
    """How much the name looks out of place."""
    if node.id in site.project.undefined:
        return 3.0
    if node.id in {site.text_of(each) for each in _neighbours(site, node)}:
        return 2.5
    is_only_use = node.id in site.variables and len(site.scope.reads.get(node.id, ())) == 1
    return 0.35 if is_only_use else 1.0


def other_variable(site: Site, node: Any) -> Iterator[Edit]:
    """Read another variable."""
    if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)):
        return
    options = _variables(site, node)
    budget = 1.5 * _doubt(site, node)
    if node.id in ("self", "cls"):
        budget *= 0.15
    elif node.id not in options and node.id in site.visible:
        budget *= 0.04 if site.is_called(node) or not site.is_value(node) else 0.3
    elif site.is_called(node):
        budget *= 0.5
    if "self" in site.visible:
        options["self"] = 0.3
    for new, weight in shared(_suitability(site, node, options), budget, 30):
        yield site.replace(node, new, weight, ATOM)


def other_target(site: Site, node: Any) -> Iterator[Edit]:
    """Assign to another variable."""
    if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and site.functions):
        return
    read = site.scope.reads
    unbound = [n for n in read if n not in site.visible and n != node.id]
    options = {**dict.fromkeys(site.variables[:40], 1.0), **dict.fromkeys(unbound, 0.5)}
    options.update({n: 8.0 for n in unbound if f"'{n}'" in site.clues.messages})
    options.update({name: 3.0 for name in site.fields if name == f"self.{node.id}"})
    is_wasted = not site.loops and max(read.get(node.id, [0])) <= site.statement.lineno
    is_first = node.id not in site.variables
    if is_wasted:
        budget = 2.0
    elif is_first:
        budget = 0.08
    else:
        budget = 0.5
    for new, weight in shared(_suitability(site, node, options), budget, 24):
        yield site.replace(node, new, weight, ATOM)


def other_term(site: Site, node: Any) -> Iterator[Edit]:
    """Put one kind of operand for another: `size`, `self.size`, `len(items)`, `items[0]`."""
    kinds = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)
    if not (site.functions and isinstance(node, kinds) and site.is_value(node)):
        return
    is_operand = isinstance(site.parent(node), (ast.BinOp, ast.Compare, ast.BoolOp, ast.AugAssign))
    budget = 0.6 if is_operand else 0.25
    options = {} if isinstance(node, ast.Name) else _variables(site, node)
    options.update(dict.fromkeys(site.fields, 0.3))
    for text, term in site.terms.items():
        is_around = term.lineno == node.lineno and site.text_of(node) in text
        options[text] = (0.8 if isinstance(term, ast.Attribute) else 0.4) * (
            0.3 if is_around else 1
        )
    for text in options:
        if text.rpartition(".")[2] == last_name(node):
            options[text] *= 4
    if isinstance(node, (ast.Call, ast.Constant)):
        budget *= 0.6
    for new, weight in shared(_suitability(site, node, options), budget, 20 if is_operand else 10):
        yield site.replace(node, new, weight, ATOM)


def constant_for_term(site: Site, node: Any) -> Iterator[Edit]:
    """Replace a variable or an attribute with a constant."""
    if not (isinstance(node, (ast.Name, ast.Attribute)) and site.is_value(node)):
        return
    parent = site.parent(node)
    if isinstance(parent, ast.Compare) and node is not parent.left:
        is_identity = isinstance(parent.ops[0], (ast.Is, ast.IsNot))
        yield site.replace(node, "None", 0.3 if is_identity else 0.0, ATOM)
    elif isinstance(parent, (ast.Return, ast.Assign)):
        yield site.replace(node, "None", 0.02, ATOM)
    is_operand = isinstance(site.parent(node), (ast.BinOp, ast.Compare, ast.AugAssign))
    kinds = {site.type_of(each) for each in (node, *_neighbours(site, node))}
    if is_operand or site.is_index(node) or "int" in kinds:
        is_arithmetic = isinstance(site.parent(node), (ast.BinOp, ast.AugAssign))
        if kinds & {"", *NUMBERS} or is_arithmetic:
            kinds.add("int")
        own = [each.value for each in site.nodes if isinstance(each, ast.Constant)][:4]
        pool = [
            each
            for each in (*own, 1, 0, 2, *site.scope.constants, -1, 10, 100)
            if len(repr(each)) < 16
        ]
        is_open = is_operand and "" in kinds
        values = [v for v in pool if type(v).__name__ in kinds or (is_open and isinstance(v, str))]
        for new, weight in fading(
            map(site.literal, values), 0.06 if is_operand else 0.02, 16 if is_operand else 6
        ):
            yield site.replace(node, new, weight)


RULES = (other_variable, other_target, other_term, constant_for_term)
