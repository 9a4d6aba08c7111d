"""Slips that keep a file from being parsed. With no tree to go by, these work on its lines."""

from __future__ import annotations

import re
from typing import Iterator

from ..source import Source
from .edit import Edit

# What to find in a line, what might have been meant, and its weight.
SLIPS = (
    (r"$", (":",), 1.0),
    (r"(?<![=!<>])=(?!=)", ("==",), 0.9),
    (r"=[<>]", ("<=", ">="), 0.9),
    (r"(?=:?$)", (")", "]", "}", '"', "'", ","), 0.8),
    (r"[)\]}]", ("", ")", "]", "}"), 0.6),
    (r"(?<=[\w\"')\]])(?= [\w\"'(\[])", (",",), 0.5),
    (r"(?<=[\w\"')\]])(?=[,)\]}]| )", (")", "]", '"', "'"), 0.3),
)
CODE = re.compile(r"""(?:"[^"]*"|'[^']*'|[^#])*""")


def edits_near(source: Source, line: int) -> Iterator[Edit]:
    """Edits of the line with a syntax error, and of the two before it.

    Python may notice a slip only on a later line.
    """
    filled = [n for n, text in enumerate(source.lines[:line]) if text.strip()]
    for distance, number in enumerate(reversed(filled[-3:])):
        text, start = source.lines[number], source.line_starts[number]
        code = (CODE.findall(text)[0]).rstrip()
        for slip, meanings, weight in SLIPS:
            for found in re.finditer(slip, code):
                for new in meanings:
                    mended = code[: found.start()] + new + code[found.end() :]
                    yield _line_edit(start, code, mended, weight / (1 + distance))
        for other in source.lines[max(number - 3, 0) : number + 2]:
            indent = other[: len(other) - len(other.lstrip())] if other.strip() else ""
            for new in (indent, indent + ("\t" if "\t" in indent else "    ")):
                yield Edit(start, start + len(code), new + code.lstrip(), 0.4 / (1 + distance))


def _line_edit(start: int, old: str, new: str, weight: float) -> Edit:
    indent = len(old) - len(old.lstrip())
    return Edit(start + indent, start + len(old), new[indent:], weight)
