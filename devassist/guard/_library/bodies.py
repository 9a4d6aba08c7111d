"""The JSON bodies of the model APIs, which may hold anything."""

from typing import Any, Literal

Api = Literal["responses", "chat", "messages", "embeddings", "compaction"]
Json = dict[str, Any]


def listed(value: object) -> list[Any]:
    """A value as a list: itself, nothing for None, or else its one item."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def table(value: object) -> Json:
    """A value if it is a dict, or else an empty one."""
    return value if isinstance(value, dict) else {}
