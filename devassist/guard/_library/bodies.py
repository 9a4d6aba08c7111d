"""The JSON bodies of the model APIs, which may hold anything."""

from typing import Any, Literal

Api = Literal["responses", "chat", "messages", "embeddings", "compaction"]
Json = dict[str, Any]


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}
