"""An argument that a call lacks, going by the callee's signature, its other calls and custom."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ...source import dotted, last_name
from ..context.inference import agreement, annotated
from ..context.scope import names_in
from ..context.signatures import accepts, parameters_of
from ..context.site import Site
from ..edit import Edit, fading, shared, similarity
from .members import callees_of, members_of, with_member, with_text
from .well_known import (
    CHECKED_TYPES,
    COMPLETE,
    NEED_TWO,
    PROTOCOLS,
    RE_FLAGS,
    RE_NEEDS,
    USUAL_ARGUMENTS,
)


def _spare(site: Site, call: ast.Call, parameter: str = "", kind: str = "") -> dict[str, float]:
    """Score the values at hand that the call does not pass yet."""
    scores = {
        name: (6.0 if site.is_unread(name) else 1.0) / (1 + 0.1 * place)
        for place, name in enumerate(site.variables_at(call)[:20])
    }
    scores.update(dict.fromkeys(site.fields, 0.4))
    scores.update(dict.fromkeys(site.terms.keys() - {site.text_of(call)}, 0.25))
    if "self" in site.visible:
        scores["self"] = 0.5
    scores.update(dict.fromkeys(site.compounds, 0.3))
    for member in members_of(call):
        if site.text_of(member) in scores:
            scores[site.text_of(member)] *= 0.2
    if parameter:
        for text in scores:
            scores[text] *= (
                0.4 + 15 * similarity(parameter, text.rpartition(".")[2].lstrip("_")) ** 3
            )
            scores[text] *= agreement(kind, site.type_named(text))
    return dict(sorted(scores.items()))


def _values_for(site: Site, call: ast.Call, function: Any, name: str) -> dict[str, float]:
    arguments = function.args
    by_place = [*arguments.posonlyargs, *arguments.args]
    defaults = dict(zip(reversed(by_place), reversed(arguments.defaults)))
    defaults.update(zip(arguments.kwonlyargs, arguments.kw_defaults))
    parameter = next(each for each in (*by_place, *arguments.kwonlyargs) if each.arg == name)
    default = defaults.get(parameter)
    value = getattr(default, "value", None) if isinstance(default, ast.Constant) else None
    kind = annotated(parameter.annotation) or ("" if value is None else type(value).__name__)
    scores = _spare(site, call, name, kind or site.project.usual_types.get(name, ""))
    if isinstance(value, bool):
        scores[repr(not value)] = 12.0
    elif isinstance(value, int):
        scores.update({repr(new): 1.5 for new in (value + 1, value - 1, 0, 1, 2) if new != value})
    else:
        scores.update(dict.fromkeys(("True", "False", "0", "1", site.literal("")), 0.3))
        if not default:
            scores["None"] = 0.5
    return scores


def _by_signature(site: Site, call: ast.Call, function: Any) -> Iterator[tuple[str, float]]:
    names, required = parameters_of(function)
    given = {keyword.arg for keyword in call.keywords}
    free = [*names[len(call.args) :], *(each.arg for each in function.args.kwonlyargs)]
    free = [name for name in free if name not in given][:12]
    for name in free:
        place = names.index(name) if name in names else len(names) + len(call.args) + 1
        budget = 3.0 if place < required else 1.2 / len(free) ** 0.5
        is_next = place == len(call.args) and (place < required or not call.keywords)
        for value, weight in shared(
            _values_for(site, call, function, name), budget, 12 if is_next else 5
        ):
            if is_next and (place < required or value not in ("True", "False")):
                yield value, weight
            else:
                yield f"{name}={value}", weight


def _as_elsewhere(site: Site, call: ast.Call) -> dict[str, float]:
    """What other calls of the same function pass, and this one does not."""
    scores: dict[str, float] = {}
    given = {keyword.arg for keyword in call.keywords}
    visible = site.visible | {*site.variables_at(call)}
    for source, other in site.project.calls.get(last_name(call.func), ())[:40]:
        extras = [
            (f"{k.arg}=" if k.arg else "**", k.value) for k in other.keywords if k.arg not in given
        ]
        extras += [("", each) for each in other.args[len(call.args) :][:1]]
        for prefix, value in extras:
            if value.lineno == value.end_lineno and names_in(value) <= visible:
                text = prefix + source.text_of(value)
                scores[text] = scores.get(text, 0) + 1
    return scores


def _by_convention(site: Site, call: ast.Call, is_short: bool) -> Iterator[tuple[str, float]]:
    """The usual extra arguments, for a callee with no fixed signature in the project."""
    name = last_name(call.func)
    room, *extras = USUAL_ARGUMENTS.get(name, (len(call.args) + 1,))
    has_room = len(call.args) < int(str(room))
    extras = [each for each in extras if has_room or "=" in str(each)]
    for extra, weight in fading(map(str, extras), 0.25, 8):
        yield (site.literal(ast.literal_eval(extra)) if extra[0] == '"' else extra), weight
    if last_name(getattr(call.func, "value", call)) == "re":
        flag = "re." if name == "compile" else "flags=re."
        yield from fading((flag + each for each in RE_FLAGS), 0.25, 4)
    if name in ("isinstance", "issubclass"):
        classes = [each for each in site.usage.globals if each[0].isupper() and not each.isupper()]
        yield from fading((*CHECKED_TYPES, *classes), 0.4, 30)
    elif name in ("hasattr", "getattr") and len(call.args) == 1:
        taken = [*site.project.taken_from.get(last_name(call.args[0]), ())]
        near = [each.attr for each in site.scope.nodes if isinstance(each, ast.Attribute)]
        taken.sort(key=lambda each: each not in near)
        yield from fading(map(site.literal, (*taken, *PROTOCOLS)), 0.4, 24)
    elif has_room or is_short:
        scores = _spare(site, call)
        constants = [c for c in (0, 1, None, *site.scope.constants) if len(repr(c)) < 14]
        scores.update(dict.fromkeys(map(site.literal, constants[:12]), 0.25))
        if is_short:
            yield from shared(scores, 2.0, 24)
        else:
            yield from shared(scores, 0.5 if name in USUAL_ARGUMENTS else 0.3, 16)


def missing_argument(site: Site, node: Any) -> Iterator[Edit]:
    """Add an argument to a call."""
    if not isinstance(node, ast.Call):
        return
    name, members, callees = last_name(node.func), members_of(node), callees_of(site, node)
    if node.keywords and node.args and members[-1] is node.args[-1]:
        return  # As in `f(a=1, *b)`.
    if members and site.source.span(members[0])[1] == site.source.span(node)[1]:
        return  # A generator, which would need brackets of its own.
    is_short = name in site.project.miscalled and "takes" not in site.clues.messages
    is_short |= name == "format" and "Replacement index" in site.clues.messages
    is_short |= bool(callees) and not any(accepts(function, node) for function in callees)
    is_short |= bool(NEED_TWO.fullmatch(name)) and len(members) == 1 and not callees
    is_short |= dotted(node.func).startswith("re.") and len(members) < RE_NEEDS.get(name, 2)
    is_joining = name == "join" and site.type_of(getattr(node.func, "value", node)) == "str"
    is_complete = (COMPLETE.fullmatch(name) or is_joining) and not callees and not is_short
    if is_complete and (members or name in ("lower", "upper", "keys", "values", "items", "super")):
        return
    options = [*shared(_as_elsewhere(site, node), 0.8, 8)]
    for function in callees:
        options += [
            (new, w / len(callees) ** 0.5) for new, w in _by_signature(site, node, function)
        ]
    if not callees or name in USUAL_ARGUMENTS or any(function.args.vararg for function in callees):
        options += _by_convention(site, node, is_short)
    for function in site.functions[:1]:
        for stars, rest in (("*", function.args.vararg), ("**", function.args.kwarg)):
            if rest and site.is_unread(rest.arg):
                options.append((stars + rest.arg, 0.8))
    given = {f"{keyword.arg}=" for keyword in node.keywords}
    for new, weight in options:
        keyword = re.match(r"\w+=|\*\*", new)
        if not keyword or keyword[0] not in given:
            yield with_member(site, node, members if keyword else node.args, new, weight)
    if is_short or name == "range":
        yield from _earlier_argument(site, node, callees, 1.5 if is_short else 0.1)


def _earlier_argument(
    site: Site, call: ast.Call, callees: list[Any], budget: float
) -> Iterator[Edit]:
    names = parameters_of(callees[0])[0] if callees else []
    for place, argument in enumerate(call.args):
        scores = _spare(site, call, "".join(names[place : place + 1]))
        scores.update({"1": 12.0, "2": 3.0} if last_name(call.func) == "range" else {"0": 0.3})
        for new, weight in shared(scores, budget, 6):
            yield with_text(site, call, site.source.span(argument)[0], f"{new}, ", weight)


RULES = (missing_argument,)
