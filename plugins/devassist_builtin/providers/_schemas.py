"""A tool's JSON Schema as the plain object that the APIs demand at the top level.

What is loosened still holds: the core checks arguments against the whole schema.
"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from ._streamed_model import Json

REFUSED_AT_THE_TOP = {"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"}


def object_schema(schema: Mapping[str, Any]) -> Json:
    """The schema with the properties of its top-level alternatives merged into one object."""
    if REFUSED_AT_THE_TOP.isdisjoint(schema):
        return dict(schema)
    forms, required = _members(schema, schema, followed=("#",))
    properties = {name: f[0] if len(f) == 1 else {"anyOf": f} for name, f in forms.items()}
    kept = {keyword: v for keyword, v in schema.items() if keyword not in REFUSED_AT_THE_TOP}
    return kept | {"type": "object", "properties": properties, "required": sorted(required)}


def _members(
    node: Any, root: Mapping[str, Any], followed: tuple[str, ...]
) -> tuple[dict[str, list[Any]], set[str]]:
    """The forms that each property may take, and the names that every alternative requires."""
    if not isinstance(node, Mapping):
        return {}, set()
    parts = [_members(part, root, followed) for part in node.get("allOf", ())]
    if (reference := node.get("$ref")) and reference not in followed:
        parts.append(_members(target_of(reference, root), root, (*followed, reference)))
    required = set(node.get("required", ())).union(*(names for _, names in parts))
    for keyword in ("anyOf", "oneOf"):
        if choices := [_members(choice, root, followed) for choice in node.get(keyword, ())]:
            required |= set.intersection(*(names for _, names in choices))
            parts += choices
    forms: dict[str, list[Any]] = {}
    for properties, _ in parts:
        for name, others in properties.items():
            known = forms.setdefault(name, [])
            known += [form for form in others if form not in known]
    return forms | {name: [form] for name, form in node.get("properties", {}).items()}, required


def target_of(reference: str, root: Mapping[str, Any]) -> Mapping[str, Any]:
    """What a reference points to in this schema, or else an empty schema, which allows anything."""
    start, *steps = unquote(reference).split("/")
    node: Any = root if start == "#" else None
    for step in steps:
        children = {str(n): c for n, c in enumerate(node)} if isinstance(node, list) else node
        name = step.replace("~1", "/").replace("~0", "~")
        node = children.get(name) if isinstance(children, Mapping) else None
    return node if isinstance(node, Mapping) else {}
