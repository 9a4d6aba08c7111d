"""The outline of a file whose language has no grammar, from its indentation."""

import re
from collections.abc import Iterator

from .blocks import Block, Kind, Outline

COMMENT = re.compile(r"(?ms)(?:^|(?<=\s))(?:/\*.*?\*/|(?://|#(?![\w\[]))[^\n]*)")
CONTROL = r"(?!(?:if|else|for|while|switch|catch|return|do|try|with)\b)"
HEADINGS: tuple[tuple[Kind, str], ...] = (
    ("import", r"(?:import|from|use|using|require\w*|#include)\b()"),
    ("function", r"(?:[\w()]+ )*(?:def|function|func|fn|fun|sub) +(?:self\.)?(\w+)"),
    ("class", r"(?:[\w()]+ )*?(?:class|struct|interface|enum|trait|module|namespace) +(\w+)"),
    ("function", CONTROL + r"(?:[\w<>\[\]:,]+[ *&]+)*(\w+) *\((?!.*(?:=>|function))[^;]*[){]$"),
    ("value", CONTROL + r"(?:\w+ )*[\w.$]*?(\w+) *[:=](?!=)"),
    ("value", r"#define +(\w+)"),
)
LONGEST_HEADING, DEEPEST = 200, 20


def indented_outline(text: str) -> Outline:
    """The outline of a source file in any language, from its indentation."""
    code = COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    return Outline(list(_blocks(code, range(len(code)), "")), code)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _blocks(code: list[str], within: range, owner: str) -> Iterator[Block]:
    start = within.start
    while start < within.stop:
        heading = code[start].strip()[:LONGEST_HEADING]
        if not re.search(r"\w", heading):
            start += 1
            continue
        lines = range(start, _end_of_block(code, start, within.stop))
        kind, name = _declared_by(heading)
        if kind == "function" and len(lines) == 1 and re.fullmatch(r"\w+\(.*\)", heading):
            kind, name = "statement", ""  # A call.
        yield Block(kind, owner + name if name else "", lines)
        if kind == "class" and owner.count(".") < DEEPEST:
            yield from _blocks(code, lines[1:], f"{owner}{name}.")
        start = lines.stop


def _declared_by(heading: str) -> tuple[Kind, str]:
    for kind, pattern in HEADINGS:
        if found := re.match(pattern, heading):
            return kind, found[1] or ""
    return "statement", ""


def _end_of_block(code: list[str], start: int, limit: int) -> int:
    end = start + 1
    for number in range(start + 1, limit):
        line = code[number]
        if not line.strip():
            continue
        depth = indent_of(line) - indent_of(code[start])
        if depth < 0 or (depth == 0 and not re.match(r"\s*([{})\]]|end\b)", line)):
            break
        end = number + 1
    return end
