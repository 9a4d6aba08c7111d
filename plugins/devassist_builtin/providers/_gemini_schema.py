"""A tool's JSON Schema in the subset that Gemini accepts.

What is dropped still holds: the core checks arguments against the whole schema.
"""

from collections.abc import Mapping
from typing import Any

from ._schemas import object_schema, target_of
from ._streamed_model import Json

PLAIN_KEYWORDS = (
    "type",
    "title",
    "description",
    "required",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
)


def gemini_schema(schema: Mapping[str, Any]) -> Json:
    """The schema with its references inlined, and without the keywords that Gemini refuses."""
    return _reduced(object_schema(schema), schema, inlining=("#",))


def _reduced(node: Any, root: Mapping[str, Any], inlining: tuple[str, ...]) -> Json:
    if not isinstance(node, Mapping):
        return {}

    def reduced(child: Any) -> Json:
        return _reduced(child, root, inlining)

    parts = [reduced(part) for part in node.get("allOf", ())]
    if reference := node.get("$ref"):
        target = target_of(reference, root)
        if reference in inlining:  # A cycle cannot be written out.
            parts.append({"type": target.get("type", "object")})
        else:
            parts.append(_reduced(target, root, (*inlining, reference)))

    own = {keyword: node[keyword] for keyword in PLAIN_KEYWORDS if keyword in node}
    values = [node["const"]] if "const" in node else node.get("enum", ())
    if values and all(type(value) in (str, int, float) for value in values):
        own["enum"] = list(values)
    if "properties" in node:
        own["properties"] = {name: reduced(child) for name, child in node["properties"].items()}
    if choices := node.get("anyOf") or node.get("oneOf"):
        own["anyOf"] = [reduced(choice) for choice in choices]
    if "prefixItems" in node:
        own["prefixItems"] = [reduced(item) for item in node["prefixItems"]]
    if "items" in node or node.get("type") == "array":
        own["items"] = reduced(node.get("items"))
    if isinstance(node.get("additionalProperties"), Mapping):
        own["additionalProperties"] = reduced(node["additionalProperties"])
    return _merged([*parts, own])


def _merged(parts: list[Json]) -> Json:
    merged = {keyword: value for part in parts for keyword, value in part.items()}
    properties = {name: s for part in parts for name, s in part.get("properties", {}).items()}
    required = [name for part in parts for name in part.get("required", ())]
    if properties:
        merged["properties"] = properties
    if required:  # Gemini refuses a required name that is not described.
        merged["required"] = [name for name in dict.fromkeys(required) if name in properties]
    return merged
