"""Keeping text short and printable."""

import dataclasses
import json
import re
from collections.abc import Callable, Collection
from enum import Enum
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# These could hide or rewrite what a terminal or a page shows, or cannot be encoded.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
T = TypeVar("T")
KEY_MARK = "[key]"
SHORTEST_KEY = 8  # A stand-in such as "none" or "x" is no secret, and would match ordinary text.


def clip(text: str, limit: int) -> str:
    """Shorten a text to its start and its end, where commands put what matters."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters cut ...]\n{text[-half:]}"


def well_formed(text: str) -> str:
    """Replace the stand-ins for undecodable bytes, which no encoder takes."""
    return _SURROGATE.sub("\ufffd", text)


def harmless(text: str) -> str:
    """Escape the characters that could control a terminal or reorder a page."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    """The text as one harmless line of at most this width."""
    line = " ".join(harmless(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def without_colour(text: str) -> str:
    """The text without a terminal's colour codes."""
    return _COLOUR.sub("", text)


def without_keys(text: str, keys: Collection[str]) -> str:
    """The text with a mark in place of each key, also as JSON spells it."""
    for key in keys:
        if len(key) >= SHORTEST_KEY:
            text = text.replace(key, KEY_MARK).replace(json.dumps(key)[1:-1], KEY_MARK)
    return text


def with_each_text(value: T, change: Callable[[str], str]) -> T:
    """A deep copy of JSON and dataclasses, with a function applied to every string in them.

    An object of any other type becomes its text.
    """

    def changed(item: Any) -> Any:
        if item is None or isinstance(item, int | float | Enum):
            return item
        if isinstance(item, dict):
            return {name: changed(each) for name, each in item.items()}
        if isinstance(item, list | tuple):
            return (list if isinstance(item, list) else tuple)(map(changed, item))
        if dataclasses.is_dataclass(item) and not isinstance(item, type):
            return dataclasses.replace(item, **changed(vars(item)))
        return change(str(item))

    copy: T = changed(value)
    return copy


def some_of(names: Collection[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(islice(names, most)) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `2 tests`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def is_http_url(text: str) -> bool:
    """Whether the text is an HTTP or HTTPS address with a host."""
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
