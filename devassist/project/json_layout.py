"""Finding and replacing values in JSON text, so that the rest of it keeps its layout."""

import json
import re
from collections.abc import Iterator, Sequence

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def _parts(text: str) -> Iterator[slice]:
    """The places of an array's items, or of an object's keys and values in turn."""
    end = len(text) - len(text.lstrip()) + 1
    while (gap := _BETWEEN.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        yield slice(gap.end(), end)


def member(text: str, key: str) -> slice:
    """The place of a value in the text of an object."""
    parts = list(_parts(text))
    return {json.loads(text[k]): v for k, v in zip(parts[::2], parts[1::2], strict=True)}[key]


def items(array: str) -> list[str]:
    """The text of each item in the text of an array."""
    return [array[place] for place in _parts(array)]


def with_items(array: str, new_items: Sequence[str], margin: str, step: str) -> str:
    """An array of these items, laid out as `array` is.

    If that is empty, `margin` and `step` lay it out: what starts its line, and one indent.
    """
    if not new_items:
        return "[]"
    opening, closing, comma = f"[{margin}{step}", f"{margin}]", ""
    if places := list(_parts(array)):
        opening, closing = array[: places[0].start], array[places[-1].stop :]
        comma = array[places[0].stop : places[1].start] if places[1:] else ""
    return opening + (comma or f",{opening[1:]}").join(new_items) + closing
