"""Slips in strings and regular expressions. Edits keep the literal's quotes and prefix."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from .site import Edit, Site, fading, similarity

LITERAL = re.compile(r"""([a-zA-Z]*)('''|\"\"\"|'|")(.*)\2""", re.DOTALL)
LOOKS_LIKE_A_PATTERN = re.compile(r"\\[dwsb.]|\[.+\][*+?{]|\(\?|\.[*+]|^\^|\$$")
QUANTIFIER = r"(?<![\\(*+?])"
# What to find in a pattern, and what might have been meant.
PATTERN_SLIPS = (
    (QUANTIFIER + r"\+", ("*", "+?", "")),
    (QUANTIFIER + r"\*", ("+", "*?", "?")),
    (QUANTIFIER + r"\?", ("", "*")),
    (r"(?<=[*+])\?", ("",)),
    (r"(?:\\[dws]|(?<!\\)[\])])(?![*+?{])", (r"\g<0>+", r"\g<0>?", r"\g<0>*")),
    (r"(?<!\\)\.(?![*+])", (r"\\.",)),
    (r"\\[dw]", (r"\\w", r"\\d", r"\\S")),
    (r"(?<!A-Z)a-z(?!A-Z)|(?<!a-z)A-Z(?!a-z)", ("a-zA-Z",)),
    (r"\{(\d+)\}", (r"{1,\1}", r"{\1,}")),
    (r"^\^|\$$", ("",)),
    (r"^(?!\^)", ("^",)),
    (r"(?<!\$)\Z", ("$", r"\\b")),
)


def _body(site: Site, node: Any) -> tuple[int, str, str] | None:
    """Where the text between the quotes starts, that text, and the prefix."""
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))
    literal = (is_string or isinstance(node, ast.JoinedStr)) and LITERAL.fullmatch(
        site.text_of(node)
    )
    if not literal:
        return None
    return site.source.span(node)[0] + literal.start(3), literal[3], literal[1].lower()


def _rewritten(site: Site, node: Any, start: int, end: int, new: str, weight: float) -> Edit:
    """As an edit of the whole literal, which reads better in a summary."""
    first, last = site.source.span(node)
    text = site.source.text
    return Edit(first, last, text[first:start] + new + text[end:last], weight)


def _escaped(text: str) -> str:
    return repr(text)[1:-1]


def other_string(site: Site, node: Any) -> Iterator[Edit]:
    body = _body(site, node)
    if not body or not isinstance(getattr(node, "value", None), str):
        return
    start, old, _ = body
    nearby = [n.value for n in site.surroundings if isinstance(n, ast.Constant)]
    options = [(new, 0.12) for new in ("", old.strip(), old.lower(), old.upper())]
    options += [(new, 0.1) for new in (f"{old} ", f" {old}")]
    for pool, weight in ((nearby, 0.4), (site.clues.literals, 0.3)):
        strings = [_escaped(each) for each in pool if isinstance(each, str) and len(each) < 60]
        strings = sorted({*strings[:60]} - {old}, key=lambda s: (-similarity(old[:60], s), s))
        for new, faded in fading(strings, weight, 4):
            options.append((new, faded * (0.3 + similarity(old[:60], new))))
    for new, weight in options:
        yield _rewritten(site, node, start, start + len(old), new, weight)


def corrected_string(site: Site, node: Any) -> Iterator[Edit]:
    """The failure shows what came out and what was expected."""
    start, old, _ = _body(site, node) or (0, "", "")
    for wrong, right in site.clues.corrections[:40] if old else []:
        for found in list(re.finditer(re.escape(_escaped(wrong)), old))[:3]:
            span = (start + found.start(), start + found.end())
            yield _rewritten(site, node, *span, _escaped(right), 0.5 if len(wrong) > 1 else 0.3)


def other_digit(site: Site, node: Any) -> Iterator[Edit]:
    """Widths, precisions and counts: `.2f`, `%03d`, `{1,3}`."""
    start, old, _ = _body(site, node) or (0, "", "")
    for found in list(re.finditer(r"(?<=[.%:{,<>])0?(\d{1,2})(?=[a-z%},])", old))[:4]:
        for new in (int(found[1]) + 1, abs(int(found[1]) - 1)):
            yield _rewritten(
                site, node, start + found.start(1), start + found.end(1), str(new), 0.3
            )


def other_pattern(site: Site, node: Any) -> Iterator[Edit]:
    start, old, prefix = _body(site, node) or (0, "", "")
    if not LOOKS_LIKE_A_PATTERN.search(old):
        return
    for slip, meanings in PATTERN_SLIPS:
        for found in list(re.finditer(slip, old))[:6]:
            for meaning, weight in fading(meanings, 0.25, 3):
                new = found.expand(meaning)
                if "r" in prefix or new.count("\\") <= found[0].count("\\"):
                    span = (start + found.start(), start + found.end())
                    yield _rewritten(site, node, *span, new, weight)


def missing_prefix(site: Site, node: Any) -> Iterator[Edit]:
    _, old, prefix = _body(site, node) or (0, "", "")
    if not prefix and set(re.findall(r"\{(\w+)", old)) & set(site.variables):
        yield site.replace(node, f"f{site.text_of(node)}", 0.7)
    if not prefix and re.search(r"\\[b1-9]", old):
        yield site.replace(node, f"r{site.text_of(node)}", 0.5)


RULES = (other_string, corrected_string, other_digit, other_pattern, missing_prefix)
