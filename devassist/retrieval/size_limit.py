"""Counting text as it weighs in a request."""

import json


def size_of(text: str) -> int:
    """Its bytes as a JSON string, with the longest escapes that a client may choose."""
    return len(json.dumps(text)) - 2


class SizeLimit:
    """Lines of text, up to a size."""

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
