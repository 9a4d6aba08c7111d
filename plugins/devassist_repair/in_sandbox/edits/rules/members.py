"""The members of a call or a collection: swapped, extra, or missing from a collection."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ...source import last_name
from ..context.signatures import parameters_of
from ..context.site import Site
from ..edit import Edit, fading
from .well_known import COMPLETE, ORDER_IS_FREE

MAX_NEIGHBOURS = 4


def members_of(node: Any) -> list[Any]:
    """A call's arguments, a dict's values or a collection's items, in the order written."""
    if isinstance(node, ast.Call):
        members = [*node.args, *(keyword.value for keyword in node.keywords)]
        return sorted(members, key=lambda member: (member.lineno, member.col_offset))
    if isinstance(node, ast.Dict):
        return list(node.values)
    return list(node.elts) if isinstance(node, (ast.Tuple, ast.List, ast.Set)) else []


def callees_of(site: Site, call: ast.Call) -> list[Any]:
    """The project's functions that a call may run, going by its name."""
    name = last_name(call.func)
    around = [n for n in site.source.ancestors(call) if isinstance(n, ast.ClassDef)]
    if around and name == "cls":
        name = around[0].name
    names = [last_name(b) for b in around[0].bases] if around and name == "__init__" else [name]
    return [function for n in names for function in site.project.definitions.get(n, ())][:4]


def swapped_members(site: Site, node: Any) -> Iterator[Edit]:
    """Exchange two arguments or items."""
    is_call, parent = isinstance(node, ast.Call), site.parent(node)
    if isinstance(node, ast.Set) or isinstance(parent, ast.ExceptHandler):
        return
    if isinstance(parent, ast.Compare) and not isinstance(parent.ops[0], ast.Eq):
        return
    if is_call and last_name(node.func) in ORDER_IS_FREE:
        return
    members = members_of(node)
    callees = callees_of(site, node) if is_call else []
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
    """Drop an argument or an item."""
    members = [] if isinstance(node, ast.Dict) else members_of(node)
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


def missing_element(site: Site, node: Any) -> Iterator[Edit]:
    """Add an item to a list, tuple or set."""
    members = [] if isinstance(node, (ast.Call, ast.Dict)) else members_of(node)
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
        options = sorted(site.variables, key=lambda name: not site.is_unread(name))
    present = {site.text_of(member) for member in members}
    for new, weight in fading((each for each in options if each not in present), 0.08, 8):
        yield with_member(site, node, members, new, weight)


def with_member(site: Site, node: Any, after: list[Any], new: str, weight: float) -> Edit:
    """An edit that adds `new` behind the members in `after`, in the layout that they have."""
    text, end = site.source.text, site.source.span(node)[1]
    if not after:
        start = text.index("(", site.source.span(node.func)[1]) + 1
        return with_text(site, node, start, f"{new}, " if node.keywords else new, weight)
    start, offset = site.source.span(after[-1])
    is_in_brackets = text[start - 1] + text[offset : offset + 1] == "()"
    if is_in_brackets and text[offset + 1 : end].lstrip()[:1] in (",", ")"):
        offset += 1  # The brackets are the member's own.
    before = text[site.source.line_starts[after[-1].lineno - 1] : start]
    is_stacked = re.fullmatch(r"(\s+)(\w+=)?", before) and text[offset : offset + 2] == ",\n"
    gap = "\n" + before[: len(before) - len(before.lstrip())] if is_stacked else " "
    return with_text(site, node, offset, f",{gap}{new}", weight)


def with_text(site: Site, node: Any, offset: int, new: str, weight: float) -> Edit:
    """An insertion, as an edit of the whole node, which reads better in a summary."""
    start, end = site.source.span(node)
    text = site.source.text
    return Edit(start, end, text[start:offset] + new + text[offset:end], weight)


RULES = (swapped_members, extra_member, missing_element)
