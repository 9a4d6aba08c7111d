"""One edit of a text: the single place that fits, and what takes its place."""

import difflib
import re
from typing import NamedTuple

from devassist import ToolError

from .._file_writes import refuse_elision
from . import line_numbers, loose_match
from .differences import first_difference, nearest
from .line_numbers import LEFT_OUT


class Edited(NamedTuple):
    """A text after an edit."""

    text: str
    line: int
    notes: list[str]
    """What the model should know, if the edit was not made to the letter."""


def edited(path: str, text: str, old: str, new: str) -> Edited:
    """Replace the one place that fits `old`. Raises `ToolError` if there is none, or several."""
    if not old or (old == new and old in text):
        raise ToolError("old must be text from the file, and new must differ from it")
    if old in text:
        starts = [found.start() for found in re.finditer(f"(?={re.escape(old)})", text)]
        line = _only_line(path, text, starts)
        bare = _without_stray_numbers(path, text, starts[0], old, new)
        refuse_elision(old, bare)
        result = Edited(text.replace(old, bare), line, [] if bare == new else [LEFT_OUT])
    else:
        result = _loosely_edited(path, text, old, new)
    if result.text == text:
        raise ToolError(" ".join([f"new is what {path} already has.", *result.notes]))
    return result


def _loosely_edited(path: str, text: str, old: str, new: str) -> Edited:
    # So that the first and the last line have ends like any other.
    ending = "" if text.endswith("\n") else "\n"
    padded = f"\n{text}{ending}"
    notes: list[str] = []
    found = loose_match.matches(padded, old, new)
    if not found and (numbering := line_numbers.numbering_of(old)):
        bare = line_numbers.without(numbering, old, "old")
        bare_new = line_numbers.without(numbering, new, "new", bare)
        is_whole = numbering.starts_the_text
        found = loose_match.matches(padded, bare, bare_new, whole_lines=is_whole)
        if len(found) == 1 and numbering.first == numbering.last and not numbering.is_only_printed:
            # A lone number may be a key or an operand, so its indent or its line must fit too.
            is_there = padded.count("\n", 0, found[0].lines[0].start) == numbering.first
            found = found if is_there or not found[0].reindent.shifts else []
        if found:
            old, new, notes = bare, bare_new, [LEFT_OUT]
        elif not line_numbers.numbering_of(text):
            problem = f"old occurs 0 times in {path}, with its line numbers or without."
            raise ToolError(f"{problem} {nearest(text, bare)}")
    if not found:
        raise ToolError(f"old occurs 0 times in {path}. {nearest(text, old)}")
    match = found[0]
    line = _only_line(path, text, [each.lines[0].start - 1 for each in found])
    if not notes:
        bare = _without_stray_numbers(path, text, match.lines[0].start - 1, old, new)
        new, notes = bare, [] if bare == new else [LEFT_OUT]
    refuse_elision(old, new)
    own = match.text[len(match.lines[0].blanks) :]
    difference = first_difference(own.split("\n"), old.split("\n"), line)
    replacement = loose_match.replacement(match, old, new)
    if replacement is None:
        raise ToolError(
            f"old is not indented as {path} is, so it is unclear how new should be."
            f" {nearest(text, old)}"
        )
    if match.text != old:
        difference = difference or "Its blank lines or trailing spaces differ from old's."
        notes.append(f"{difference} The file's own form was kept where you changed nothing.")
    result = padded[: match.start] + replacement + padded[match.start + len(match.text) :]
    return Edited(result.removeprefix("\n").removesuffix(ending), line, notes)


def _only_line(path: str, text: str, starts: list[int]) -> int:
    """The line of the one place. Raises `ToolError` if there are several."""
    lines = [text.count("\n", 0, start) + 1 for start in starts[:8]]
    if len(starts) > 1:
        where = ", ".join(map(str, dict.fromkeys(lines))) + (", ..." if starts[8:] else "")
        raise ToolError(
            f"old occurs {len(starts)} times in {path}, at line {where}."
            " Add the lines around the one you mean."
        )
    return lines[0]


def _without_stray_numbers(path: str, text: str, start: int, old: str, new: str) -> str:
    """`new` without line numbers, if it has them though `old`, which is at `start`, has none."""
    numbering = line_numbers.numbering_of(new)
    if not (numbering and numbering.starts_the_text):
        return new
    line = text.count("\n", 0, start) + 1
    around = text.split("\n")[max(line - 2, 0) : line + old.count("\n") + 1]
    own = [found[0] for each in around if (found := numbering.form.match(each))]
    if any(map(line_numbers.ONLY_PRINTED.fullmatch, own)) or (
        own and not numbering.is_only_printed
    ):
        return new
    bare, indent = numbering.removed_from(new), line_numbers.indent_of(old)
    starts_a_line = start == 0 or text[start - 1] == "\n"
    if numbering.is_only_printed:
        is_like_old = difflib.SequenceMatcher(None, bare[:1000], old[:1000]).ratio() > 0.6
        is_an_operand = line_numbers.indent_of(new) == indent != line_numbers.indent_of(bare)
        is_copied = (numbering.first == line or is_like_old) and not is_an_operand
    else:
        is_indented_alike = line_numbers.indent_of(bare) == indent
        is_code = bool(line_numbers.CODE.fullmatch(path))
        is_copied = is_code and numbering.first == line and starts_a_line and is_indented_alike
    if not is_copied:
        return new
    if not starts_a_line:
        raise ToolError(
            "new starts with a line number, which is no part of the file. Leave it out."
        )
    return line_numbers.without(numbering, new, "new")
