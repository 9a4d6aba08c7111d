"""`Tool`, and the `@tool` decorator that makes one from a function's signature."""

import inspect
import types
import typing
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

Scope = Literal["read", "write", "execute", "control"]
SCOPES: tuple[str, ...] = typing.get_args(Scope)
COMMANDS = ("fix", "ask", "run")
JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


@dataclass(frozen=True, kw_only=True)
class Tool:
    """Something that a model can call. Make one with `@tool`."""

    name: str
    description: str
    scope: Scope
    schema: Mapping[str, Any]
    function: Callable[..., Any]
    commands: Collection[str] = COMMANDS
    safe_to_repeat: bool = False
    """Whether it is tried again when it raises."""
    is_reproducible: bool = True
    """Whether a replay may run it. If not, its result and its edits come from the record."""
    shares_breaker: bool = True
    """Whether its failures count in the breaker store. If not, they count only in this run."""
    for_files: Collection[str] = ()
    """Patterns such as `*.py`. If any are given, a project with no such file is not offered it."""


def tool(
    *,
    scope: Scope,
    name: str | None = None,
    schema: Mapping[str, Any] | None = None,
    commands: Collection[str] = COMMANDS,
    safe_to_repeat: bool = False,
    is_reproducible: bool = True,
    shares_breaker: bool = True,
    for_files: Collection[str] = (),
) -> Callable[[Callable[..., Any]], Tool]:
    """Make a tool of a function whose first parameter is a `ToolContext`.

    The docstring describes it to the model. The schema comes from the other parameters, where
    `Annotated[T, "text"]` describes one. `commands` names the commands that offer it. It may be
    async. The last four arguments are those of `Tool`.
    """

    def declare(function: Callable[..., Any]) -> Tool:
        return Tool(
            name=name or function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            scope=scope,
            schema=_schema_of_signature(function) if schema is None else schema,
            function=function,
            commands=commands,
            safe_to_repeat=safe_to_repeat,
            is_reproducible=is_reproducible,
            shares_breaker=shares_breaker,
            for_files=(for_files,) if isinstance(for_files, str) else for_files,
        )

    return declare


def _schema_of_signature(function: Callable[..., Any]) -> dict[str, Any]:
    # The context's type is not needed, and may have been imported for type checkers alone.
    hints = typing.get_type_hints(function, localns={"ToolContext": Any}, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or hints.get(parameters.pop(0).name) in tuple(JSON_TYPES):
        raise TypeError(f"the first parameter of {function.__name__} must be a ToolContext")
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise TypeError(f"{function.__name__} must take its arguments by name, or have schema=")
    return {
        "type": "object",
        "properties": {p.name: _schema_of_type(hints.get(p.name, Any)) for p in parameters},
        "required": [p.name for p in parameters if p.default is p.empty],
        "additionalProperties": False,
    }


def _schema_of_type(hint: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return {}
    if origin is Annotated:
        descriptions = [{"description": note} for note in arguments[1:] if isinstance(note, str)]
        return _schema_of_type(arguments[0]) | next(iter(descriptions), {})
    if origin in (typing.Union, types.UnionType):
        choices = [_schema_of_type(each) for each in arguments if each is not types.NoneType]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if origin is Literal:
        return {"type": JSON_TYPES[type(arguments[0])], "enum": list(arguments)}
    if origin is list and arguments:
        return {"type": "array", "items": _schema_of_type(arguments[0])}
    if (origin or hint) in JSON_TYPES:
        return {"type": JSON_TYPES[origin or hint]}
    raise TypeError(f"no JSON schema for {hint!r}; pass schema= to @tool")
