"""Keeping text short and printable."""

import re
from collections.abc import Collection
from itertools import islice

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")


def clip(text: str, limit: int) -> str:
    """The start and the end, where commands put what matters."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters cut ...]\n{text[-half:]}"


def well_formed(text: str) -> str:
    """Without the stand-ins for undecodable bytes, which no encoder takes."""
    return _SURROGATE.sub("\ufffd", text)


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def some_of(names: Collection[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(islice(names, most)) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
