"""Checking a call's arguments against its tool's JSON schema."""

import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ..util.decode import without_repeated_keys
from ..util.errors import ToolError
from ..util.text import clip
from .definition import Tool


def check_schema(tool: Tool) -> None:
    """Raise `ValueError` unless the tool has a valid, self-contained schema of an object."""
    schema = dict(tool.schema)
    try:
        json.dumps(schema)
        validator_for(schema, Draft202012Validator).check_schema(schema)
        resolver = Registry().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
        for reference in _references(schema):
            resolver.lookup(reference)
    except (SchemaError, Unresolvable, TypeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise ValueError(f"{tool.name} has a bad schema: {cause}") from None
    if schema.get("type") != "object":
        raise ValueError(f"{tool.name} has a bad schema: its type must be object")


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node["$ref"]
        yield from _references(list(node.values()))
    elif type(node) is list:
        for child in node:
            yield from _references(child)


def checked_arguments(tool: Tool, text: str) -> dict[str, Any]:
    """Parse and validate a call's arguments. Raises a `ToolError` that says how to call it."""
    try:
        arguments = json.loads(
            text or "{}", parse_float=_number, object_pairs_hook=without_repeated_keys
        )
    except (ValueError, RecursionError) as error:
        at = getattr(error, "pos", 0)
        cause = f"{error}, near {text[max(at - 30, 0) : at + 30]!r}"
        raise ToolError(f"the arguments are not valid JSON ({cause}). {_usage(tool)}") from None
    if not isinstance(arguments, dict):
        raise ToolError(f"the arguments must be a JSON object. {_usage(tool)}")
    required = tool.schema.get("required", ())
    # Many models send null for an argument that they mean to leave out.
    arguments = {k: v for k, v in arguments.items() if v is not None or k in required}
    schema = dict(tool.schema)
    # An empty registry, or a remote $ref would be fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if fault := best_match(validator.iter_errors(arguments)):
        place = ".".join(map(str, fault.absolute_path))
        problem = f"argument {place}: {fault.message}" if place else fault.message
        strange = [name for name in arguments if name not in schema.get("properties", ())]
        if strange and fault.validator == "required" and not place:
            problem += f", and there is no argument {', '.join(map(repr, strange))}"
        raise ToolError(f"{clip(problem, 300)}. {_usage(tool)}")
    return arguments


def _number(text: str) -> float:
    """Parse a JSON float, as an int if it is whole.

    The schema takes 1.0 for an integer, so the tool must get one.
    """
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _usage(tool: Tool) -> str:
    required = tool.schema.get("required", ())
    names = [n if n in required else f"{n}?" for n in tool.schema.get("properties", ())]
    return f"Call it again as {tool.name}({', '.join(names)})."
