"""Arguments and elements that are swapped, missing or extra."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ..source import last_name
from .edit import Edit, fading, shared, similarity
from .kinds import agreement, annotated
from .project import accepts, dotted, parameters_of
from .scope import names_in
from .site import Site

# For functions outside the project: how many arguments may go by position, and the usual extras.
USUAL = {
    **dict.fromkeys(("sorted", "sort"), (0, "reverse=True", "key=len", "key=str.lower")),
    **dict.fromkeys(("max", "min"), (4, "0", "1", "default=0", "default=None", "key=len")),
    **dict.fromkeys(("split", "rsplit"), (2, "1", '","', '" "', '"\\n"', "maxsplit=1")),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), (1, '"\\n"', '" "', '"0"', '"\\r\\n"', '"/"')),
    **dict.fromkeys(("ljust", "rjust", "center"), (2, '"0"')),
    **dict.fromkeys(("find", "rfind", "index", "startswith"), (3, "1")),
    **dict.fromkeys(("get", "setdefault"), (2, "0", '""', "[]", "False", "{}", "1", "True")),
    **dict.fromkeys(("encode", "decode"), (2, '"utf-8"')),
    **dict.fromkeys(("compile", "match", "search", "findall", "sub"), (4,)),
    "enumerate": (2, "1", "start=1"),
    "round": (2, "2", "1", "3"),
    "replace": (3, "1"),
    "pop": (2, "0", "None"),
    "getattr": (3, "None", "False", '""', "0"),
    "next": (2, "None"),
    "range": (3, "-1", "2"),
    "int": (2, "16", "2", "8"),
    "log": (2, "10", "2"),
    "sum": (2, "[]"),
    "group": (1, "1", "2"),
    "splitlines": (1, "True"),
    "open": (2, '"w"', '"rb"', 'encoding="utf-8"'),
}
# Those that are complete with one argument, and those that are not.
COMPLETE = re.compile(
    r"len|abs|bool|repr|type|ord|chr|float|list|tuple|set|reversed|any|all|str|super|divmod"
    r"|isinstance|hasattr|append|extend|add|lower|upper|keys|values|items"
)
NEED_TWO = re.compile(
    r"isinstance|issubclass|hasattr|getattr|divmod|pow|map|filter|zip|replace|insert|partial"
)
TYPES = (
    "str",
    "int",
    "float",
    "list",
    "dict",
    "tuple",
    "bytes",
    "bool",
    "(list, tuple)",
    "(int, float)",
)
RE_NEEDS = {"compile": 1, "escape": 1, "sub": 3, "subn": 3}
PROTOCOLS = ("__call__", "__iter__", "__len__", "__name__")
ORDER_IS_FREE = ("min", "max", "gcd", "hypot")
FLAGS = ("IGNORECASE", "MULTILINE", "DOTALL", "VERBOSE")
MAX_NEIGHBOURS = 4


def _members(node: Any) -> list[Any]:
    if isinstance(node, ast.Call):
        members = [*node.args, *(keyword.value for keyword in node.keywords)]
        return sorted(members, key=lambda member: (member.lineno, member.col_offset))
    if isinstance(node, ast.Dict):
        return list(node.values)
    return list(node.elts) if isinstance(node, (ast.Tuple, ast.List, ast.Set)) else []


def _callees(site: Site, call: ast.Call) -> list[Any]:
    name = last_name(call.func)
    around = [n for n in site.source.ancestors(call) if isinstance(n, ast.ClassDef)]
    if around and name == "cls":
        name = around[0].name
    names = [last_name(b) for b in around[0].bases] if around and name == "__init__" else [name]
    return [function for n in names for function in site.project.definitions.get(n, ())][:4]


def swapped_members(site: Site, node: Any) -> Iterator[Edit]:
    is_call = isinstance(node, ast.Call)
    if isinstance(node, ast.Set) or isinstance(site.parent(node), ast.ExceptHandler):
        return
    if isinstance(site.parent(node), ast.Compare) and not isinstance(
        site.parent(node).ops[0], ast.Eq
    ):
        return
    if is_call and last_name(node.func) in ORDER_IS_FREE:
        return
    members = _members(node)
    callees = _callees(site, node) if is_call else []
    names = parameters_of(callees[0])[0][: len(node.args)] if callees else []
    wanted = dict(zip(members, names))
    for place, one in enumerate(members):
        for other in members[place + 1 : place + 1 + (MAX_NEIGHBOURS if len(members) <= 8 else 1)]:
            weight = 0.8 / len(members) ** 0.8 * (1 if other is members[place + 1] else 0.5)
            for member, partner in ((one, other), (other, one)):
                if member in wanted:
                    weight *= 0.4 if last_name(member) == wanted[member] else 1
                    weight *= 2.5 if last_name(partner) == wanted[member] else 1
            yield site.swap(one, other, weight)


def extra_member(site: Site, node: Any) -> Iterator[Edit]:
    members = [] if isinstance(node, ast.Dict) else _members(node)
    is_long = bool(
        re.search(r"takes .* given|unexpected keyword|too many values", site.clues.messages)
    )
    weight = 0.5 if is_long else 0.08
    if isinstance(node, ast.Call):
        name = last_name(node.func)
        if COMPLETE.fullmatch(name) and not is_long:
            return
        if len(members) == 1:
            yield Edit(site.source.span(node.func)[1], site.source.span(node)[1], "()", weight / 2)
    spans = [site.source.span(member) for member in members]
    text = site.source.text
    for before, member in zip(spans, spans[1:]):
        if not re.search(r"[()]", text[before[1] : member[0]]):
            yield Edit(before[1], member[1], "", weight)
    if len(members) > 1 and members[0] in getattr(node, "args", members):
        gap = re.match(r"\s*,\s*", text[spans[0][1] : spans[1][0]])
        if gap:
            yield Edit(spans[0][0], spans[0][1] + gap.end(), "", weight / 2)


def _spare(site: Site, call: ast.Call, parameter: str = "", kind: str = "") -> dict[str, float]:
    """What is at hand that the call does not pass yet."""
    scores = {
        name: (6.0 if site.is_idle(name) else 1.0) / (1 + 0.1 * place)
        for place, name in enumerate(site.variables_at(call)[:20])
    }
    scores.update(dict.fromkeys(site.fields, 0.4))
    scores.update(dict.fromkeys(site.terms.keys() - {site.text_of(call)}, 0.25))
    scores.update({"self": 0.5} if "self" in site.visible else {})
    scores.update(dict.fromkeys(site.compounds, 0.3))
    for member in _members(call):
        if site.text_of(member) in scores:
            scores[site.text_of(member)] *= 0.2
    for text in scores if parameter else ():
        scores[text] *= 0.4 + 15 * similarity(parameter, text.rpartition(".")[2].lstrip("_")) ** 3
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
        scores.update({} if default else {"None": 0.5})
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


def _by_custom(site: Site, call: ast.Call, is_short: bool) -> Iterator[tuple[str, float]]:
    """For a callee with no fixed signature in the project."""
    name = last_name(call.func)
    room, *extras = USUAL.get(name, (len(call.args) + 1,))
    has_room = len(call.args) < int(str(room))
    extras = [each for each in extras if has_room or "=" in str(each)]
    for extra, weight in fading(map(str, extras), 0.25, 8):
        yield (site.literal(ast.literal_eval(extra)) if extra[0] == '"' else extra), weight
    if last_name(getattr(call.func, "value", call)) == "re":
        flag = "re." if name == "compile" else "flags=re."
        yield from fading((flag + each for each in FLAGS), 0.25, 4)
    if name in ("isinstance", "issubclass"):
        classes = [each for each in site.usage.globals if each[0].isupper() and not each.isupper()]
        yield from fading((*TYPES, *classes), 0.4, 30)
    elif name in ("hasattr", "getattr") and len(call.args) == 1:
        taken = [*site.project.taken_from.get(last_name(call.args[0]), ())]
        near = [each.attr for each in site.scope.nodes if isinstance(each, ast.Attribute)]
        taken.sort(key=lambda each: each not in near)
        yield from fading(map(site.literal, (*taken, *PROTOCOLS)), 0.4, 24)
    elif has_room or is_short:
        scores = _spare(site, call)
        constants = [c for c in (0, 1, None, *site.scope.constants) if len(repr(c)) < 14]
        scores.update(dict.fromkeys(map(site.literal, constants[:12]), 0.25))
        yield from shared(
            scores, 2.0 if is_short else 0.5 if name in USUAL else 0.3, 24 if is_short else 16
        )


def missing_argument(site: Site, node: Any) -> Iterator[Edit]:
    if not isinstance(node, ast.Call):
        return
    name, members, callees = last_name(node.func), _members(node), _callees(site, node)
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
    if not callees or name in USUAL or any(function.args.vararg for function in callees):
        options += _by_custom(site, node, is_short)
    for function in site.functions[:1]:
        for stars, rest in (("*", function.args.vararg), ("**", function.args.kwarg)):
            if rest and site.is_idle(rest.arg):
                options.append((stars + rest.arg, 0.8))
    given = {f"{keyword.arg}=" for keyword in node.keywords}
    for new, weight in options:
        keyword = re.match(r"\w+=|\*\*", new)
        if not keyword or keyword[0] not in given:
            yield _added(site, node, members if keyword else node.args, new, weight)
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
            yield _inserted(site, call, site.source.span(argument)[0], f"{new}, ", weight)


def missing_element(site: Site, node: Any) -> Iterator[Edit]:
    members = [] if isinstance(node, (ast.Call, ast.Dict)) else _members(node)
    if not members or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return
    options: list[str] = []
    if all(isinstance(member, ast.Constant) for member in members):
        kind = type(members[-1].value)
        alike = [v for v in (*site.clues.literals, *site.scope.constants) if type(v) is kind]
        if all(isinstance(each.value, str) and len(each.value) == 1 for each in members):
            alike = re.findall(r"[^\w\s]", "".join(map(str, alike)))
        options = [site.literal(v) for v in alike if all(v != each.value for each in members)]
    elif isinstance(members[-1], ast.Attribute):
        owner = members[-1].value
        taken = site.project.taken_from[last_name(owner)].most_common(12)
        options = [f"{site.text_of(owner)}.{name}" for name, _ in taken]
    elif isinstance(members[-1], ast.Name):
        options = sorted(site.variables, key=lambda name: not site.is_idle(name))
    present = {site.text_of(member) for member in members}
    for new, weight in fading((each for each in options if each not in present), 0.08, 8):
        yield _added(site, node, members, new, weight)


def _added(site: Site, node: Any, after: list[Any], new: str, weight: float) -> Edit:
    text, end = site.source.text, site.source.span(node)[1]
    if not after:
        start = text.index("(", site.source.span(node.func)[1]) + 1
        return _inserted(site, node, start, f"{new}, " if node.keywords else new, weight)
    start, offset = site.source.span(after[-1])
    if text[start - 1] + text[offset : offset + 1] == "()" and offset + 1 < end:
        offset += text[offset + 1 : end].lstrip()[:1] in (",", ")")
    before = text[site.source.line_starts[after[-1].lineno - 1] : start]
    is_stacked = re.fullmatch(r"(\s+)(\w+=)?", before) and text[offset : offset + 2] == ",\n"
    gap = "\n" + before[: len(before) - len(before.lstrip())] if is_stacked else " "
    return _inserted(site, node, offset, f",{gap}{new}", weight)


def _inserted(site: Site, node: Any, offset: int, new: str, weight: float) -> Edit:
    """As an edit of the whole call, which reads better in a summary."""
    start, end = site.source.span(node)
    text = site.source.text
    return Edit(start, end, text[start:offset] + new + text[offset:end], weight)


RULES = (swapped_members, extra_member, missing_argument, missing_element)
