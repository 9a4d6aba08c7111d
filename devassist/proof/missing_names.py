"""Failures that show only that a name does not exist, and so say nothing of behaviour."""

import re

from ..project.patch import Change, Patch, text_of
from ..project.syntax_trees import descendants, source_of, syntax_tree
from ..runners.outcomes import COMMAND, CaseResult

WRONG_TYPE = re.compile(r"'(NoneType|str|bytes|int|float|bool|list|tuple|dict|set)' object has no")
MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|NameError|has no attribute|hasattr\("
    r"|is not a (function|constructor)|unexpected keyword argument|undefined reference"
    r"|is not defined|Cannot find module|not provide an export|Named export .* not found"
)
QUOTED_NAME = re.compile(
    r"""(?:name|named|attribute|argument|module|Named export) ['"](?:[\w./]*?[./])?(\w+)"""
    r"""(?:\.[cm]?[jt]sx?)?['"]"""
)
BARE_NAME = re.compile(r"(\w+)\)? is not (?:a function|a constructor|defined)")
COMPILER_ERROR = re.compile(r"(?m)^(?:\S+\.go:\d+:\d+|error\[E\d+\]): (.*)")
UNKNOWN_TO_COMPILER = re.compile(
    r"(?:undefined: (?:\w+\.)?|has no field or method |unknown field )(\w+)"
    r"|(?:cannot find|unresolved imports?|undeclared|could not find|no field|no \w+[ \w,]* named)"
    r"[ \w,]* `(?:\w+::)*(\w+)`"
)
USERS = {"function_item", "function_declaration", "use_declaration"}


def lacks_only_a_name(case: CaseResult) -> bool:
    """Whether a failure's words tell of a missing name, and of nothing else."""
    if errors := compiler_errors(case):
        return all(map(UNKNOWN_TO_COMPILER.search, errors))
    return not WRONG_TYPE.search(_words(case)) and bool(MISSING_NAME.search(_words(case)))


def missing_names(case: CaseResult) -> set[str]:
    """The names that a failure says are missing."""
    if errors := compiler_errors(case):
        found = map(UNKNOWN_TO_COMPILER.search, errors)
        return {match[1] or match[2] for match in found if match}
    return {*(QUOTED_NAME.findall(_words(case))[-1:] or BARE_NAME.findall(_words(case)))}


def compiler_errors(case: CaseResult) -> list[str]:
    """The first line of each error, if the failure is a Go or Rust build's."""
    return COMPILER_ERROR.findall(case.detail) if case.covers is not None else []


def rewrites_others(names: set[str], change: Change) -> bool:
    """Whether a Go or Rust function that uses none of these names has lost its body."""
    root = change.before and syntax_tree(change.path, change.before.content)
    items = (item for item in descendants(root) if item.type in USERS) if root else ()
    bodies = (source_of(item.child_by_field_name("body")) for item in items)
    now = "".join(text_of(change.after).split())
    return any(
        "".join(body.split()) not in now and names.isdisjoint(re.findall(r"\w+", body))
        for body in bodies
    )


def without_users_of(names: set[str], tests: Patch) -> Patch:
    """The patch's Go and Rust tests, less the new ones that use any of these names."""
    return tuple(_without_users(names, change) for change in tests)


def _without_users(names: set[str], change: Change) -> Change:
    path, before, after = change
    if not (after and path.endswith((".go", ".rs")) and (root := syntax_tree(path, after.content))):
        return change
    old, content = text_of(before), bytearray(after.content)
    for item in descendants(root):
        text = source_of(item) if item.type in USERS else ""
        if text in old or names.isdisjoint(re.findall(r"\w+", text)):
            continue
        first = item
        while (mark := first.prev_named_sibling) and re.search("^attribute_|comment", mark.type):
            first = mark
        content[first.start_byte : item.end_byte] = b" " * (item.end_byte - first.start_byte)
    return change._replace(after=after._replace(content=bytes(content)))


def _words(case: CaseResult) -> str:
    return case.detail if case.id == COMMAND else case.message
