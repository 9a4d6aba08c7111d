"""Reading an event without trusting its shape: plugins write to the journal too."""

from ..util.text import clip, harmless

LARGEST_NUMBER = 1e15


class Fields:
    """A field that is missing, or of another type, reads as empty. All text comes out visible."""

    def __init__(self, values: object = None) -> None:
        self._values = values if isinstance(values, dict) else {}

    def __bool__(self) -> bool:
        return bool(self._values)

    @property
    def type(self) -> str:
        return self.text("type")

    def names(self) -> list[str]:
        return list(self._values)

    def text(self, name: str, limit: int | None = None) -> str:
        value = self._values.get(name)
        text = harmless(value) if isinstance(value, str) else ""
        return clip(text, limit) if limit else text

    def texts(self, name: str) -> list[str]:
        return [harmless(item) for item in self._items(name) if isinstance(item, str)]

    def number(self, name: str) -> float | None:
        value = self._values.get(name)
        return value if isinstance(value, int | float) and abs(value) < LARGEST_NUMBER else None

    def count(self, name: str) -> int:
        return max(0, int(self.number(name) or 0))

    def flag(self, name: str) -> bool:
        return self._values.get(name) is True

    def part(self, name: str) -> "Fields":
        return Fields(self._values.get(name))

    def parts(self, name: str) -> "list[Fields]":
        return [Fields(item) for item in self._items(name) if isinstance(item, dict)]

    def _items(self, name: str) -> list[object]:
        value = self._values.get(name)
        return value if isinstance(value, list) else []
