"""Putting another's text into Markdown.

It always goes in as code, the one place where GitHub makes no link, image, tag or mention of it.
"""

import re
import textwrap

from ..util.text import clip, one_line

PROSE_WIDTH = 100
# GitHub's parser stops counting a long run of backticks, so no longer fence could hold it.
_TOO_MANY_BACKTICKS = re.compile("`{33,}")


def code(text: str, width: int = 160) -> str:
    """Text as inline code, on one line. It is not for a table's cell, which a pipe ends even so."""
    text = one_line(_countable(text), width) or " "
    ticks = _ticks_around(text, 1)
    space = " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def block(text: str, limit: int, language: str = "text") -> str:
    """Text as a fenced code block, clipped to `limit` characters."""
    text = clip(_countable(text), limit).removesuffix("\n")
    fence = _ticks_around(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def prose(text: str, limit: int) -> str:
    """Prose as a code block. Its lines are wrapped here, since GitHub does not wrap code."""
    lines = clip(text, limit).split("\n")
    wrapped = (textwrap.fill(line, PROSE_WIDTH, break_on_hyphens=False) for line in lines)
    return block("\n".join(wrapped), limit + limit // 10)


def _countable(text: str) -> str:
    return _TOO_MANY_BACKTICKS.sub(lambda match: f"[{len(match[0])} backticks]", text)


def _ticks_around(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
