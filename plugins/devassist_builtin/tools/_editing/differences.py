"""Telling a model exactly how what it sent differs from the file."""

import difflib
import heapq
import html
import re

from .line_numbers import numbered
from .look_alikes import BLANK, folded, named, place_in

MOST_CHARACTERS = 3000


def nearest(text: str, old: str) -> str:
    """Show the passage most like `old`, and where the two first differ."""
    unescaped = re.sub(r"\\([nt\"'\\])", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), old)
    for plain, escapes in ((unescaped, "backslashes"), (html.unescape(old), "HTML entities")):
        if plain != old and plain.strip() and plain in text:
            return f"It is escaped once too often, with {escapes}. Send old and new as plain text."
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    # Whole passages are compared only around the lines most like the longest one sought.
    anchor = max(range(len(wanted)), key=lambda number: len(wanted[number].strip()))
    words = set(folded(wanted[anchor]).split())
    squeezed = _squeezed(wanted[anchor])
    likeliest = heapq.nlargest(
        30,
        range(len(lines)),
        key=lambda n: (squeezed in _squeezed(lines[n]), len(words & {*folded(lines[n]).split()})),
    )

    def likeness(start: int) -> float:
        passage = "\n".join(lines[start : start + len(wanted)])[:MOST_CHARACTERS].strip()
        return difflib.SequenceMatcher(None, passage, old.strip()[:MOST_CHARACTERS]).ratio()

    start = max((max(0, number - anchor) for number in likeliest), key=likeness)
    passage = lines[start : start + len(wanted)]
    shown = "\n".join(numbered(n, line) for n, line in enumerate(passage, start + 1))
    told = [f"The nearest text starts at line {start + 1}."]
    found = folded("\n".join(passage))
    if _squeezed(old) in _squeezed(found) and folded(old) not in found:
        indent = "tabs" if "\t" in shown else "spaces"
        told.append(f"It differs only in whitespace; the file uses {indent} there.")
    told.append(first_difference(lines[start : start + 2 * len(wanted)], wanted, start + 1))
    return f"{' '.join(filter(None, told))}\n{shown[:MOST_CHARACTERS]}"


def first_difference(lines: list[str], sent: list[str], first: int) -> str:
    """A sentence on the first of the file's lines, counted from `first`, that is not as sent."""
    own = [(number, line) for number, line in enumerate(lines, first) if line.strip(BLANK)]
    theirs = [line for line in sent if line.strip(BLANK)]
    pairs = [
        (number, line, other)
        for index, ((number, line), other) in enumerate(zip(own, theirs, strict=False))
        if line != other and not (index in (0, len(theirs) - 1) and other in line)
    ]
    if not pairs:
        return ""
    # Padding alone is passed over by the match, so it is the news only if nothing else differs.
    number, line, other = min(pairs, key=lambda p: folded(p[1]).strip() == folded(p[2]).strip())
    if line.strip() == other.strip() and line.rstrip() != other.rstrip():
        indents = [_spelt_out(each[: len(each) - len(each.lstrip())]) for each in (line, other)]
        return f"Line {number} is indented by {indents[0]}, and in old by {indents[1]}."
    if line.strip() != other.strip():
        line, other = line.strip(), other.strip()
    # What was sent may start inside the line.
    if (inside := folded(line).find(folded(other)[:8])) > 0:
        line = line[place_in(line, inside) :]
    same = _shared(folded(line), folded(other))
    if folded(line) == folded(other):
        here = there = _shared(line, other)
    else:
        here, there = place_in(line, same), place_in(other, same)
    return f"Line {number} has {_from(line, here)} where old has {_from(other, there)}."


def _shared(one: str, other: str) -> int:
    """The length of what both start with."""
    most = min(len(one), len(other))
    return next((n for n in range(most) if one[n] != other[n]), most)


def _squeezed(text: str) -> str:
    return "".join(folded(text).split())


def _from(line: str, column: int) -> str:
    if column >= len(line):
        return "no more"
    start = column
    while column - start < 20 and line[start - 1 : start].isalnum():
        start -= 1
    odd = [c for c in line[column : column + 2] if not (c.isascii() and c.isprintable())]
    return repr(line[start : column + 30]) + (f" (with {named(odd[0])})" if odd else "")


def _spelt_out(indent: str) -> str:
    names = {" ": "space", "\t": "tab"}
    counts = {character: indent.count(character) for character in indent}
    parts = [
        f"{count} {names[c]}{'s' if count > 1 else ''}" if c in names else f"{count} of {named(c)}"
        for c, count in counts.items()
    ]
    return " and ".join(parts) or "nothing"
