"""Calls that are missing around a value, or extra."""

from __future__ import annotations

import ast
import functools
from typing import Any, Iterator

from ...source import Source, dotted, last_name
from ..context.brackets import ATOM, CHOICE
from ..context.inference import CALLABLES, COLLECTIONS, ITERABLES, LAZY, MAPPINGS, NUMBERS, TEXTS
from ..context.project import ProjectIndex, subject
from ..context.signatures import parameters_of
from ..context.site import BUILTINS, Site
from ..edit import Edit, shared

ANY = ()
# A call that may be missing around a value, the types that it suits, and its weight.
WRAPPERS = (
    ("abs({})", NUMBERS, 0.16),
    ("int({})", ("float", "str", "Decimal", "Fraction", "bool"), 0.16),
    ("int({})", ("int",), 0.03),
    ("float({})", ("str", "int", "Decimal", "Fraction"), 0.06),
    ("round({})", ("float",), 0.12),
    ("math.floor({})", ("float",), 0.05),
    ("math.ceil({})", ("float",), 0.06),
    ("max(0, {})", NUMBERS, 0.03),
    ("max(1, {})", ("int",), 0.015),
    ("str({})", ANY, 0.08),
    ("repr({})", ANY, 0.02),
    ("bool({})", ANY, 0.015),
    ("type({})", ANY, 0.015),
    ("len({})", COLLECTIONS, 0.12),
    ("list({})", ITERABLES, 0.08),
    ("tuple({})", ("list", "set", *LAZY), 0.04),
    ("set({})", ("list", "tuple", "str", *LAZY), 0.04),
    ("dict({})", (*MAPPINGS, "zip"), 0.04),
    ("sorted({})", ("list", "tuple", "set", *MAPPINGS, *LAZY), 0.12),
    ("reversed({})", ("list", "tuple", "range", "str"), 0.06),
    ("enumerate({})", ("list", "tuple", "str", *LAZY), 0.02),
    ("iter({})", ("list", "tuple"), 0.015),
    *((name + "({})", ("list", "tuple", "set", *LAZY), 0.03) for name in ("sum", "max", "min")),
    *((name + "({})", ("list", "generator"), 0.02) for name in ("any", "all")),
    ("ord({})", ("str",), 0.015),
    ("chr({})", ("int",), 0.01),
    ("re.escape({})", ("str",), 0.03),
    ("{}.strip()", TEXTS, 0.12),
    ("{}.lower()", ("str",), 0.12),
    ("{}.upper()", ("str",), 0.06),
    ("{}.rstrip()", TEXTS, 0.05),
    ("{}.lstrip()", TEXTS, 0.03),
    ("{}.split()", ("str",), 0.02),
    ("{}.encode()", ("str",), 0.01),
    ("{}.decode()", ("bytes",), 0.1),
    ("{}.copy()", ("list", "set", *MAPPINGS), 0.1),
    ("{}.items()", MAPPINGS, 0.12),
    ("{}.values()", MAPPINGS, 0.12),
    ("{}()", CALLABLES, 0.1),
)
WRAPPABLE = (
    *(ast.Name, ast.Attribute, ast.Call, ast.BinOp, ast.Subscript, ast.ListComp),
    *(ast.BoolOp, ast.IfExp, ast.UnaryOp, ast.GeneratorExp, ast.List, ast.JoinedStr),
)


@functools.lru_cache(maxsize=None)
def _unary_functions(project: ProjectIndex, source: Source, owner: ast.AST) -> dict[str, float]:
    """Score the functions of the file, and of the class `owner`, that take one argument."""
    usage = project.usage(source)
    scores: dict[str, float] = {}
    for name, statement in usage.globals.items():
        # An import that nothing uses was made for a call that has gone.
        if isinstance(statement, (ast.ImportFrom, ast.ClassDef)) and name != "annotations":
            is_unused = isinstance(statement, ast.ImportFrom) and not usage.reads[name]
            scores[name + "({})"] = 2.0 if is_unused else 0.08
    for call in usage.calls:
        if _is_wrapping(source, call):
            scores[dotted(call.func) + "({})"] = 0.12
    for function in usage.functions:
        names, required = parameters_of(function)
        parent = source.parents[function]
        is_reachable = parent in (owner, source.tree) and not function.name.startswith("__")
        if names and required <= 1 and is_reachable:
            is_unused = function.name not in project.calls and function.name[0] == "_"
            prefix = "self." if isinstance(parent, ast.ClassDef) else ""
            scores[prefix + function.name + "({})"] = 2.0 if is_unused else 0.25
    return scores


def _is_wrapping(source: Source, call: ast.Call) -> bool:
    is_used = not isinstance(source.parents[call], (ast.Expr, ast.Raise))
    return is_used and len(call.args) == 1 and not call.keywords and bool(dotted(call.func))


@functools.lru_cache(maxsize=1)
def _wrappers_at(site: Site) -> dict[str, float]:
    classes = (n for n in site.source.ancestors(site.statement) if isinstance(n, ast.ClassDef))
    scores = dict(_unary_functions(site.project, site.source, next(classes, site.source.tree)))
    for term in site.scope.terms.values():
        if isinstance(term, ast.Call) and _is_wrapping(site.source, term):
            scores[dotted(term.func) + "({})"] = 0.5
    scores.update(
        {name + "({})": 1.0 for name in site.variables if site.type_named(name) in CALLABLES}
    )
    return {template: score for template, score in scores.items() if _is_usable(site, template)}


def _own_wrappers(site: Site, node: Any) -> dict[str, float]:
    """The project's own functions of one argument, and what it does to such values elsewhere."""
    project = site.project
    scores = dict(_wrappers_at(site))
    # Methods that need no argument: the value's own, as seen at run time or in the code.
    in_the_code = list(project.taken_from.get(last_name(node), ()))
    has = project.attributes.get(site.type_of(node)) or in_the_code
    for name in has:
        if any(parameters_of(each)[1] <= 0 for each in project.definitions.get(name, ())):
            scores[f"{{}}.{name}()"] = 0.4 if name in project.called_methods else 0.1
    for template, count in project.applied_to.get(subject(node), {}).items():
        if _is_usable(site, template) and not template.endswith((".append({})", ".add({})")):
            evidence = min(count, 4) * (1.5 if last_name(node) else 0.5)
            scores[template] = scores.get(template, 0) + evidence
    return scores


def _is_usable(site: Site, template: str) -> bool:
    return template[0] == "{" or template.partition("(")[0].partition(".")[0] in site.visible


def _is_compared_by_identity(parent: Any) -> bool:
    is_identity = isinstance(parent, ast.Compare) and isinstance(parent.ops[0], (ast.Is, ast.IsNot))
    return is_identity and not isinstance(parent.comparators[0], ast.Constant)


def missing_call(site: Site, node: Any) -> Iterator[Edit]:
    """Wrap a value in a call, such as `abs(x)` or `x.strip()`, or await it."""
    is_owner = isinstance(site.parent(node), ast.Attribute) and not site.is_called(node)
    if not (isinstance(node, WRAPPABLE) and (site.is_value(node) or is_owner)):
        return
    name, kind, parent = last_name(node), site.type_of(node), site.parent(node)
    is_global = name in site.usage.globals or name in ("self", "cls") or name in BUILTINS
    if isinstance(parent, (ast.Raise, ast.ExceptHandler)) or (is_owner and is_global):
        return
    # A whole result or argument is what people most often forget to convert.
    scale = 1.3 if isinstance(parent, (ast.Assign, ast.Return, ast.For, ast.Call)) else 0.8
    if isinstance(parent, ast.Assign) and site.text_of(parent.targets[0]) == site.text_of(node):
        scale = 8  # `a = a` does nothing as it is.
    if is_global or not site.functions:
        scale *= 0.3
    elif is_owner:
        scale *= 0.5
    options = [*shared(_own_wrappers(site, node), 0.5, 20)]
    for template, suited, weight in WRAPPERS:
        is_done = template == f"{kind}({{}})" and not name and kind != "int"
        if _is_usable(site, template) and not is_done:
            if template == "type({})" and _is_compared_by_identity(parent):
                weight *= 10
            fit = 0.3 if kind == "str" else 1.0
            if suited:
                fit = site.fit(node, suited)
            # A variable may have been of another type before it was given its last value.
            if not fit and len(site.scope.bindings.get(name, ())) > 1:
                fit = 0.1
            options.append((template, weight * fit))
    owner, argument = site.operand(node), site.operand(node, CHOICE)
    if isinstance(node, ast.GeneratorExp):
        argument = argument[1:-1]
        if (
            isinstance(parent, ast.Call)
            and site.source.span(parent)[1] == site.source.span(node)[1]
        ):
            return
    for template, weight in options:
        if weight * scale > site.least:
            new = template.replace("{}", owner if template[0] == "{" else argument)
            yield site.replace(node, new, weight * scale, ATOM)
    if name in site.project.definitions and not is_owner:
        yield site.replace(node, f"{owner}()", 0.3 * site.fit(node, CALLABLES), ATOM)
    is_async = site.functions and isinstance(site.functions[0], ast.AsyncFunctionDef)
    if is_async and isinstance(node, ast.Call) and not isinstance(parent, ast.Await):
        yield site.replace(node, f"await {owner}", 0.5)


def extra_call(site: Site, node: Any) -> Iterator[Edit]:
    """Replace a call with one of its arguments, its object or the function itself."""
    if not isinstance(node, ast.Call) or isinstance(site.parent(node), (ast.Expr, ast.Raise)):
        return
    for argument in node.args[:2]:
        if not isinstance(argument, (ast.Starred, ast.Constant)):
            yield site.replace(node, site.text_of(argument), 0.12 / len(node.args) ** 2)
    if (
        isinstance(node.func, ast.Attribute)
        and last_name(node.func.value) not in site.usage.globals
    ):
        yield site.replace(node, site.text_of(node.func.value), 0.04 if node.args else 0.12)
    if not node.args and not node.keywords:
        weight = 0.8 if "not callable" in site.clues.messages else 0.03
        yield site.replace(node, site.text_of(node.func), weight)


def forgiving_lookup(site: Site, node: Any) -> Iterator[Edit]:
    """Turn `table[key]` into `table.get(key)`, after a KeyError."""
    is_lookup = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
    if is_lookup and "KeyError" in site.clues.messages and ":" not in site.text_of(node):
        owner = site.text_of(node.value)
        key = site.text_of(node)[len(owner) + 1 : -1]
        for default, weight in (("", 0.3), (", 0", 0.25), (", []", 0.1), (f", {key}", 0.1)):
            yield site.replace(node, f"{owner}.get({key}{default})", weight, ATOM)


RULES = (missing_call, extra_call, forgiving_lookup)
