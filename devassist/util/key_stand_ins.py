"""Swapping a model's key for a stand-in in what is sent or stored, and back in what is acted on."""

import base64
import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .dotenv import dotenv_in
from .text import SHORTEST_KEY

SHORTEST_PIECE = 16
"""Clipped output can hold part of a key. From this length a part is swapped too."""


def stand_in_for(key: str) -> str:
    """A key's stand-in: a hash of the same length, so that files keep their size."""
    return f"KEY{hashlib.shake_256(key.encode()).hexdigest(len(key))}"[: len(key)]


class StandIns:
    """The keys that are known, each with its stand-in."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self.by_key: dict[str, str] = {}
        for key in keys:
            self._add(key)

    def _add(self, key: str) -> None:
        # Local servers take any word for a key, and ordinary text is full of words.
        is_a_word = key.isalpha() and len(key) < SHORTEST_PIECE
        if len(key) >= SHORTEST_KEY and key.isascii() and not is_a_word:
            keys = sorted({*self.by_key, key}, key=lambda each: (-len(each), each))
            self.by_key = {each: stand_in_for(each) for each in keys}

    @property
    def _by_stand_in(self) -> dict[str, str]:
        return {stand_in: key for key, stand_in in self.by_key.items()}

    def hide(self, text: str) -> str:
        """Swap each key, and each long part of one, for its stand-in."""
        return _swapped_text(text, self.by_key)

    def reveal(self, text: str) -> str:
        """Swap each stand-in back for its key."""
        return _swapped_text(text, self._by_stand_in)

    def hide_bytes(self, content: bytes) -> bytes:
        return _swapped_bytes(content, self.by_key)

    def reveal_bytes(self, content: bytes) -> bytes:
        return _swapped_bytes(content, self._by_stand_in)

    def recover(self, stand_in: str, files: Iterable[Path]) -> bool:
        """Look for a stand-in's key in the environment, `.env` and the files that held it."""
        if stand_in in self.by_key.values():
            return True
        for candidate in _candidates(len(stand_in), files):
            if candidate.isascii() and stand_in_for(candidate) == stand_in:
                self._add(candidate)
                return True
        return False


def across_chunks(swap: Callable[[bytes], bytes], chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The chunks after a swap that keeps lengths, also where a key lies across two of them."""
    last = b""
    for chunk in chunks:
        both = swap(last + chunk)
        if last:
            yield both[: len(last)]
        last = both[len(last) :]
    if last:
        yield last


def in_changes(
    swap: Callable[[bytes], bytes], changes: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """A packed patch, whose files are in base64, after a swap in each of them."""

    def swapped(side: dict[str, Any] | None) -> dict[str, Any] | None:
        if not side:
            return side
        content = swap(base64.b64decode(side["content"]))
        return side | {"content": base64.b64encode(content).decode()}

    return [c | {"before": swapped(c["before"]), "after": swapped(c["after"])} for c in changes]


def _candidates(length: int, files: Iterable[Path]) -> Iterator[str]:
    yield from map(str.strip, (*os.environ.values(), *dotenv_in(Path.cwd()).values()))
    for file in filter(os.path.isfile, files):
        with contextlib.suppress(OSError):
            for word in re.findall(rb"[!-~]{%d,}" % length, file.read_bytes()):
                yield from (word[n : n + length].decode() for n in range(len(word) - length + 1))


def _swapped_text(text: str, swaps: Mapping[str, str]) -> str:
    for old, new in swaps.items():
        text = text.replace(old, new)
    for old, new in swaps.items():
        half = SHORTEST_PIECE // 2  # Any piece holds one of these blocks, and few texts do.
        if any(old[n : n + half] in text for n in range(0, len(old) - half + 1, half)):
            characters = list(text)
            for start in range(len(old) - SHORTEST_PIECE + 1):
                piece = slice(start, start + SHORTEST_PIECE)
                for match in re.finditer(re.escape(old[piece]), text):
                    characters[match.start() : match.end()] = new[piece]
            text = "".join(characters)
    return text


def _swapped_bytes(content: bytes, swaps: Mapping[str, str]) -> bytes:
    for old, new in swaps.items():
        for encoding in ("ascii", "utf-16-le"):
            content = content.replace(old.encode(encoding), new.encode(encoding))
    return content
