"""Taking back a part of the change that git shows: one token, line, statement or hunk."""

from __future__ import annotations

import ast
import difflib
import re
from typing import Any, Iterator

from ..source import Source, lines_of
from .edit import Edit

TOKEN = re.compile(r"""\s+|#.*|"[^"\n]*"|'[^'\n]*'|\w+|[-+*/%<>=!&|^]+|.""")
MAX_LINES, MAX_TOKENS, MAX_STATEMENTS = 3000, 600, 12
"""Beyond these, comparing would take too long."""


def reverts(source: Source, earlier: str) -> Iterator[Edit]:
    """The edits that each take a part of a file back to its `earlier` text."""
    before = re.findall(r"[^\n]*\n|[^\n]+", earlier.replace("\r\n", "\n"))
    for a, b, c, d in _changes(source.lines, before, MAX_LINES):
        start, now, then = source.line_starts[a], "".join(source.lines[a:b]), "".join(before[c:d])
        if _code(now) == _code(then):
            continue
        # The smaller the part, the more of what the author meant to do is kept.
        tokens, old_tokens = TOKEN.findall(now), TOKEN.findall(then)
        token_changes = _changes(tokens, old_tokens, MAX_TOKENS) if now and then else []
        for e, f, g, h in token_changes:
            old, new = "".join(tokens[e:f]), "".join(old_tokens[g:h])
            if _code(old) != _code(new) and _depth(old) == _depth(new):
                offset = start + sum(map(len, tokens[:e]))
                yield Edit(offset, offset + len(old), new, 1.0 if "\n" not in old + new else 0.6)
        if b - a == d - c:
            for line, then_line in zip(range(a, b), before[c:d]):
                if _code(source.lines[line]) != _code(then_line):
                    yield _trimmed(source.line_starts[line], source.lines[line], then_line, 0.9)
        yield _trimmed(start, now, then, 0.9 / max(1, b - a) ** 0.5)
        if b - a <= max(1, d - c):
            continue
        for block in _blocks(source, start, start + len(now)):
            for statement in block[:MAX_STATEMENTS]:
                if _is_new(source, statement, then):
                    size = statement.end_lineno - statement.lineno + 1
                    yield Edit(*_extent(source, statement), "", 0.9 / size**0.5)


def sparing(source: Source, revert: Edit) -> Iterator[Edit]:
    """Smaller forms of a revert, each leaving in one of the new statements that it removes."""
    block = next(_blocks(source, revert.start, revert.end), [])
    if len(block) < 2:
        return
    for statement in block[:MAX_STATEMENTS]:
        start, end = _extent(source, statement)
        kept = source.text[start:end]
        if not revert.new.strip():
            yield Edit(revert.start, revert.end, kept, revert.weight)
        # In a rewrite, a plain statement may be only a step of what replaced the old code.
        elif hasattr(statement, "body") and _is_new(source, statement, revert.new):
            new = f"{revert.new}\n{kept}" if statement is block[-1] else kept + revert.new
            yield Edit(revert.start, revert.end, new, revert.weight)


def _blocks(source: Source, start: int, end: int) -> Iterator[list[Any]]:
    """The statements wholly between two offsets, block by block, the outermost first."""
    first, last = source.line_of(start), source.line_of(max(start, end - 1))
    blocks: dict[int, list[Any]] = {}
    for line in range(first, last + 1):
        statement = source.statement_at.get(line)
        if isinstance(statement, ast.stmt) and statement.lineno == line:
            left, right = source.span(statement)
            if start <= left and right <= end:
                blocks.setdefault(statement.col_offset, []).append(statement)
    return (blocks[column] for column in sorted(blocks))


def _extent(source: Source, statement: Any) -> tuple[int, int]:
    lines = lines_of(statement)
    return source.line_starts[lines[0] - 1], source.line_starts[lines[-1]]


def _is_new(source: Source, statement: Any, then: str) -> bool:
    """Whether a statement is new, rather than a changed form of one of the earlier lines."""
    head = source.lines[statement.lineno - 1].strip()
    return not difflib.get_close_matches(head, [line.strip() for line in then.splitlines()], 1)


def _changes(one: list[str], other: list[str], most: int) -> list[tuple[int, int, int, int]]:
    """The ranges that differ, as (start, end) in `one` and then in `other`."""
    head = next((n for n, (a, b) in enumerate(zip(one, other)) if a != b), 0)
    if max(len(one), len(other)) - head > most:
        return []
    changes = difflib.SequenceMatcher(None, one[head:], other[head:], len(one) > 600).get_opcodes()
    return [
        (a + head, b + head, c + head, d + head) for kind, a, b, c, d in changes if kind != "equal"
    ]


def _code(text: str) -> list[str]:
    """A text's lines without comments, and with spacing evened out but for the indentation."""
    lines = []
    for line in text.splitlines():
        tokens = [each for each in TOKEN.findall(line) if each.strip() and each[0] != "#"]
        if tokens:
            lines.append(line[: len(line) - len(line.lstrip())] + " ".join(tokens))
    return lines


def _depth(text: str) -> int:
    return sum((each in "([{") - (each in ")]}") for each in TOKEN.findall(text))


def _trimmed(start: int, old: str, new: str, weight: float) -> Edit:
    """An edit without its last line end, so that it stays inside its function."""
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    return Edit(start, start + len(old), new, weight)
