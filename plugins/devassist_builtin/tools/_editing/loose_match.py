"""Finding a passage whose look-alikes, blank lines, trailing space or indentation differ.

What was sent and what the file has are cut into the same pieces. The edit is then made piece by
piece, so that the file keeps its own spelling of each one that the model did not change.
"""

import difflib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .indentation import Reindent, rule_for
from .look_alikes import BLANK, folded, place_in

_IN_WORD = r"\w\u0300-\u036f\u3099\u309a"
WORD = re.compile(f"[{_IN_WORD}]")
TOKEN = re.compile(rf"[{_IN_WORD}]+(?:'[{_IN_WORD}]+)*|\.+|.", re.DOTALL)
MOST_TOKEN_PAIRS, MOST_PLACES = 1_000_000, 100


class Line(NamedTuple):
    """A line that is not blank, with the blank lines before it."""

    blanks: str
    indent: str
    body: str
    trail: str
    end: str
    start: int
    """Where its indent is in the whole text."""


class Piece(NamedTuple):
    """A part of a line: a token of its body, or one kind of its padding."""

    kind: Literal["blanks", "indent", "token", "trail", "end"]
    text: str


class Match(NamedTuple):
    """A place that fits: the file's own version of each line that was sent."""

    lines: list[Line]
    reindent: Reindent

    @property
    def start(self) -> int:
        return self.lines[0].start - len(self.lines[0].blanks)

    @property
    def text(self) -> str:
        return "".join("".join(line[:5]) for line in self.lines)


def lines_of(text: str) -> list[Line]:
    """The lines of a text. The last has no end, and no body either if the text stops in padding."""
    lines: list[Line] = []
    blanks, start = "", 0
    *whole, last = text.split("\n")
    for line, end in [*((each, "\n") for each in whole), (last, "")]:
        rest = line.lstrip(BLANK)
        if rest or not end:
            body = rest.rstrip(BLANK)
            indent, trail = line[: len(line) - len(rest)], rest[len(body) :]
            lines.append(Line(blanks, indent, body, trail, end, start))
            blanks = ""
        else:
            blanks += line + end
        start += len(line) + 1
    return lines


def matches(text: str, old: str, new: str, *, whole_lines: bool = False) -> list[Match]:
    """Every place that fits `old`; those with other indentation only if there are no others.

    `text` must start and end with a line feed. With `whole_lines`, `old` starts where a line does.
    """
    sent, own = lines_of(old), lines_of(text)
    wanted = [folded(line.body) for line in sent if line.body]
    if not wanted or not all(wanted):
        return []
    bodies = [folded(line.body) for line in own]
    same: list[Match] = []
    reindented: list[Match] = []
    for first, column in _places(bodies, wanted):
        place = own[first : first + len(sent)]
        lines = _cut(sent, place, column, whole_lines)
        if not lines:
            continue
        # A first line that was sent with no indent may just have been copied from its first word.
        is_open = not (sent[0].indent or sent[0].blanks or whole_lines)
        pairs = _indents(sent, lines)[1 if is_open else 0 :]
        if all(theirs == ours for theirs, ours in pairs):
            same.append(Match(lines, Reindent()))
        elif len(reindented) < MOST_PLACES:
            both = folded(f"{old}\n{new}")
            rule = rule_for(pairs, both, text)
            if is_open and rule and rule.shifts and (whole := _cut(sent, place, column, True)):
                lines, rule = whole, rule_for(_indents(sent, whole), both, text)
            reindented += [Match(lines, rule)] if rule else []
    return same or reindented


def _indents(sent: list[Line], own: list[Line]) -> list[tuple[str, str]]:
    return [(folded(a.indent), folded(b.indent)) for a, b in zip(sent, own, strict=True) if a.body]


def _places(bodies: list[str], wanted: list[str]) -> Iterator[tuple[int, int]]:
    """The line and the column at which the wanted bodies start, never in the middle of a word."""
    start = rf"(?<![{_IN_WORD}])" if WORD.match(wanted[0]) else ""
    end = rf"(?![{_IN_WORD}])" if WORD.match(wanted[-1][-1]) else ""
    joined, line, counted = "\n".join(bodies), 0, 0
    passage = re.escape("\n".join(wanted))
    for found in re.finditer(f"{start}(?={passage}{end})", joined):
        line += joined.count("\n", counted, found.start())
        counted = found.start()
        yield line, counted - joined.rfind("\n", 0, counted) - 1


def _cut(sent: list[Line], own: list[Line], column: int, whole_lines: bool) -> list[Line] | None:
    """The file's lines, cut to where those sent begin and end. None if their padding cannot fit."""
    own, first, last = list(own), own[0], len(sent) - (1 if sent[-1].body else 2)
    begin = place_in(first.body, column) if column else 0
    before, indent = first.body[:begin], first.indent if sent[0].indent else ""
    if column:
        indent = before[-len(sent[0].indent) :] if sent[0].indent else ""
        is_misfit = len(folded(before)) != column or folded(indent) != folded(sent[0].indent)
        if whole_lines or sent[0].blanks or is_misfit:
            return None
    elif whole_lines or sent[0].blanks:
        indent = first.indent
    start = first.start + len(first.indent) + begin - len(indent)
    # A line feed that comes first is the end of the line before.
    blanks = ("\n" + first.blanks if first.start > len(first.blanks) else first.blanks).split("\n")
    count = sent[0].blanks.count("\n")
    taken = "\n".join(["", *blanks[1:][-count:]]) if count else ""
    own[0] = first._replace(blanks=taken, indent=indent, body=first.body[begin:], start=start)

    line, wanted = own[last], sent[last]
    stop = place_in(line.body, len(folded(wanted.body)))
    body, rest = line.body[:stop], line.body[stop:]
    if folded(body) != folded(wanted.body) or (rest and wanted.end):
        return None
    if not wanted.end:
        trail = line.trail if wanted.trail else ""
        if rest:
            trail = rest[: len(wanted.trail)]
            if folded(trail) != folded(wanted.trail):
                return None
        return [*own[:last], line._replace(body=body, trail=trail, end="")]
    after, tail = own[-1], sent[-1]
    if tail.indent:
        return [*own[:-1], after._replace(body="", trail="", end="")]
    taken = "".join(re.findall(r"[^\n]*\n", after.blanks)[: tail.blanks.count("\n")])
    return [*own[:-1], Line(taken, "", "", "", "", after.start)]


def replacement(match: Match, old: str, new: str) -> str | None:
    """What takes the match's place. None if `new` cannot surely be indented as the file is."""
    sent, wanted = lines_of(old), lines_of(new)
    if match.reindent.shifts and wanted[0].body and wanted[0].indent != sent[0].indent:
        return None  # It may be meant as it stands, or shifted like `old`.
    before, after = _rows(sent), _rows(wanted)
    own = _rows(sent, match.lines)
    written: list[str] = []
    rows = difflib.SequenceMatcher(None, [*map(_key, before)], [*map(_key, after)], autojunk=False)
    for tag, a, b, c, d in rows.get_opcodes():
        blocks = [(slice(a, b), slice(c, d))]
        if tag == "equal" or b - a == d - c:
            blocks = [(slice(a + n, a + n + 1), slice(c + n, c + n + 1)) for n in range(b - a)]
        for was, now in blocks:
            theirs, ours, pieces = _flat(before[was]), _flat(own[was]), _flat(after[now])
            kept = _unchanged(theirs, pieces)
            for number, piece in enumerate(pieces):
                if number in kept:
                    written.append(ours[kept[number]].text)
                elif piece.kind != "indent" or not _needs_indent(pieces, number, match, written):
                    written.append(piece.text)
                elif (indent := match.reindent(folded(piece.text))) is None:
                    return None
                else:
                    written.append(indent)
    return "".join(written)


def _needs_indent(pieces: list[Piece], number: int, match: Match, written: list[str]) -> bool:
    """Whether an indent is a real one: not that of an empty line, or of a start inside a line."""
    starts_inside = not any(written) and not match.lines[0].indent
    return bool(pieces[number].text) or (pieces[number + 1].kind == "token" and not starts_inside)


def _flat(rows: list[list[Piece]]) -> list[Piece]:
    return [piece for row in rows for piece in row]


def _key(row: list[Piece]) -> str:
    return "".join(piece.text for piece in row if piece.kind in ("blanks", "indent", "token"))


def _rows(sent: list[Line], spelt: list[Line] | None = None) -> list[list[Piece]]:
    """The pieces of each line, and of each run of blank lines, in the spelling of `spelt`."""
    rows = []
    for shape, line in zip(sent, spelt or sent, strict=True):
        blanks = [Piece("blanks", line.blanks)]
        if shape.blanks:
            rows.append(blanks)
        row = [*([] if shape.blanks else blanks), Piece("indent", line.indent)]
        start = 0
        for token in TOKEN.findall(folded(shape.body)):
            stop = place_in(line.body, len(token), start)
            row.append(Piece("token", line.body[start:stop]))
            start = stop
        rows.append([*row, Piece("trail", line.trail), Piece("end", line.end)])
    return rows


def _unchanged(old: list[Piece], new: list[Piece]) -> dict[int, int]:
    """For each piece of `new` that is carried over, its index in `old`."""
    most = min(len(old), len(new))
    start = next((n for n in range(most) if old[n] != new[n]), most)
    end = next((n for n in range(most - start) if old[-1 - n] != new[-1 - n]), most - start)
    kept = {n: n for n in range(start)} | {len(new) - n: len(old) - n for n in range(1, end + 1)}
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    is_large = len(old) * len(new) > MOST_TOKEN_PAIRS
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=is_large)
    for was, now, size in matcher.get_matching_blocks():
        # One quote or dash, amid text that is all new, may be the same by chance.
        if size > 1 or (size and new[now].text not in ("'", '"', "-")):
            kept |= {start + now + n: start + was + n for n in range(size)}
    return kept
