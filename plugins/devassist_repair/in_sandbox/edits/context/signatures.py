"""What a function of the project takes."""

from __future__ import annotations

import ast
from typing import Any


def parameters_of(function: Any) -> tuple[list[str], int]:
    """The parameters that a caller may give by position, and how many of them it must give."""
    arguments = function.args
    names = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    if names and names[0] in ("self", "cls"):
        names = names[1:]
    return names, len(names) - len(arguments.defaults)


def accepts(function: Any, call: ast.Call) -> bool:
    """Whether a call's arguments could fit a function's signature."""
    names, required = parameters_of(function)
    keywords = {keyword.arg for keyword in call.keywords}
    if None in keywords or any(isinstance(each, ast.Starred) for each in call.args):
        return True
    known = {*names[len(call.args) :], *(each.arg for each in function.args.kwonlyargs)}
    return (
        (len(call.args) <= len(names) or bool(function.args.vararg))
        and (keywords <= known or bool(function.args.kwarg))
        and keywords >= {*names[len(call.args) : max(required, 0)]}
    )
