"""Measuring text by the bytes that it takes in a request to a model."""

import json


def size_of(text: str) -> int:
    """A text's bytes as a JSON string, with the longest escapes that a client may choose."""
    return len(json.dumps(text)) - 2


class SizeLimit:
    """Collects lines of text, up to a size."""

    def __init__(self, size: int) -> None:
        self.left = size
        self._parts: list[str] = []

    def add(self, text: str) -> bool:
        """Add the text on a line of its own if it fits, and say whether it did."""
        needed = size_of(text + "\n")
        if needed > self.left:
            return False
        self.left -= needed
        self._parts.append(text)
        return True

    @property
    def text(self) -> str:
        return "\n".join(self._parts).strip("\n")
