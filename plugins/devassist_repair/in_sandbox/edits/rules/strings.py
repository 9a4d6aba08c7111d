"""Slips in strings and regular expressions. Edits keep the literal's quotes and prefix."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ..context.site import Site
from ..edit import Edit, fading, shared, similarity

LITERAL = re.compile(r"""([a-zA-Z]*)('''|\"\"\"|'|")(.*)\2""", re.DOTALL)
LOOKS_LIKE_A_PATTERN = re.compile(r"\\[dwsb.]|\[.+\][*+?{]|\(\?|\.[*+]|^\^|\$$")
SEPARATORS = (" ", ",", ", ", "\\n", ".", "-", "_", "/", ":", "0")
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
    (r"\\[DWS]", (r"\\d", r"\\w", r"\\s")),
    (r"\\s", (r"\\S", " ")),
    (r"(?<=\[)\^", ("",)),
    (r"(?<!\\)\[(?!\^)", ("[^",)),
    (r"\\b", ("",)),
    (r"1-9", ("0-9",)),
    (r"\((?!\?)(?<!\\\()", ("(?:",)),
    (r"\(\?:", ("(",)),
    (r"\{(\d+),\d*\}", (r"{\1}", r"{\1,}", "+")),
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
    """A change within a literal, as an edit of all of it, which reads better in a summary."""
    first, last = site.source.span(node)
    text = site.source.text
    return Edit(first, last, text[first:start] + new + text[end:last], weight)


def _escaped(text: str) -> str:
    return repr(text)[1:-1]


def other_string(site: Site, node: Any) -> Iterator[Edit]:
    """Change a string's case or ends, or replace it with one that is written nearby."""
    body = _body(site, node)
    if not body or not isinstance(getattr(node, "value", None), str):
        return
    start, old, _ = body
    options = [(new, 0.04) for new in ("", old.strip())]
    options += [(new, 0.03) for new in (f"{old} ", f" {old}", f"{old}\\n")]
    if "\\" not in old:
        options += [(new, 0.04) for new in (old.lower(), old.upper(), old.title())]
        options += [(new, 0.03) for new in (old[1:], old[:-1])]
    if len(old) < 3 and not old.isalnum():
        options += fading(SEPARATORS, 0.04, len(SEPARATORS))
    # Prose is seldom swapped for other prose, but keys and marks are.
    scale = 0.2 if len(old) > 20 else 1
    pools = ((site.scope.constants, 0.5), (site.clues.literals, 0.2), (site.usage.strings, 0.25))
    for pool, budget in pools:
        strings = [
            _escaped(each) for each in pool[:300] if isinstance(each, str) and len(each) < 60
        ]
        scores = {new: 0.1 + 12 * similarity(old[:60], new) ** 3 for new in strings if new != old}
        options += shared(scores, budget * scale, 6)
    # A misspelt key or name is one letter or so from a word that is written elsewhere.
    if len(old) > 2 and old.isidentifier():
        words = [
            *site.usage.strings,
            *(each for each in site.clues.literals if isinstance(each, str)),
        ]
        words += site.project.attribute_reads
        close = [
            new for new in words if abs(len(new) - len(old)) < 2 and similarity(old, new) > 0.62
        ]
        options += fading((_escaped(new) for new in close if new != old), 0.4, 4)
    quote = site.text_of(node)[-1]
    for new, weight in options:
        if new.count(quote) <= old.count(quote):
            yield _rewritten(site, node, start, start + len(old), new, weight)


def corrected_string(site: Site, node: Any) -> Iterator[Edit]:
    """Make the change in a string that turns the failure's result into what it expected."""
    start, old, _ = _body(site, node) or (0, "", "")
    if not old:
        return
    for wrong, right in site.clues.corrections[:40]:
        for found in list(re.finditer(re.escape(_escaped(wrong)), old))[:3]:
            span = (start + found.start(), start + found.end())
            yield _rewritten(site, node, *span, _escaped(right), 0.5 if len(wrong) > 1 else 0.15)


def other_digit(site: Site, node: Any) -> Iterator[Edit]:
    """Change a width, precision or count by one, as in `.2f`, `%03d` or `{1,3}`."""
    start, old, _ = _body(site, node) or (0, "", "")
    for found in list(re.finditer(r"(?<=[.%:{,<>])0?(\d{1,2})(?=[a-z%},])", old))[:4]:
        for new in (int(found[1]) + 1, abs(int(found[1]) - 1)):
            yield _rewritten(
                site, node, start + found.start(1), start + found.end(1), str(new), 0.3
            )


def _is_pattern(site: Site, node: Any, text: str) -> bool:
    owner = getattr(getattr(site.parent(node), "func", None), "value", None)
    is_given_to_re = getattr(owner, "id", "") == "re" and node in site.parent(node).args[:1]
    return bool(text and (is_given_to_re or LOOKS_LIKE_A_PATTERN.search(text)))


def wider_class(site: Site, node: Any) -> Iterator[Edit]:
    """Add to a class such as `[a-z]` a character that the failing test's input has."""
    start, old, _ = _body(site, node) or (0, "", "")
    if not _is_pattern(site, node, old):
        return
    inputs = "".join(each for each in site.clues.literals if isinstance(each, str))
    marks = re.findall(r"[-_.+ :/@#$,]", inputs)
    if re.search(r"\d", inputs):
        marks.append("0-9")
    for found in list(re.finditer(r"(?<!\\)\[(?:\\.|[^]\\])+\]", old))[:4]:
        end = start + found.end() - (2 if found[0].endswith("-]") else 1)
        for mark, weight in fading((m for m in marks if m == "-" or m not in found[0]), 0.1, 5):
            yield _rewritten(site, node, end, end, mark, weight)


def other_pattern(site: Site, node: Any) -> Iterator[Edit]:
    """Correct one of the usual slips in a regular expression."""
    start, old, prefix = _body(site, node) or (0, "", "")
    if not _is_pattern(site, node, old):
        return
    for slip, meanings in PATTERN_SLIPS:
        for found in list(re.finditer(slip, old))[:8]:
            for meaning, weight in fading(meanings, 0.2, 3):
                new = found.expand(meaning)
                if "r" in prefix or new.count("\\") <= found[0].count("\\"):
                    span = (start + found.start(), start + found.end())
                    yield _rewritten(site, node, *span, new, weight)


def missing_prefix(site: Site, node: Any) -> Iterator[Edit]:
    """Make a string an f-string or a raw string."""
    _, old, prefix = _body(site, node) or (0, "", "")
    if not prefix and set(re.findall(r"\{(\w+)", old)) & set(site.variables):
        yield site.replace(node, f"f{site.text_of(node)}", 0.7)
    if not prefix and re.search(r"\\[b1-9]", old):
        yield site.replace(node, f"r{site.text_of(node)}", 0.5)


RULES = (other_string, corrected_string, other_digit, other_pattern, wider_class, missing_prefix)
