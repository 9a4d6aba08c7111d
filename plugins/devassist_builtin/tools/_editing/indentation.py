"""Turning the indentation that a model sent into the file's."""

import collections
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

USUAL_WIDTHS = (4, 2, 8, 3)


class Reindent(NamedTuple):
    """A rule for every line: each `step` becomes `own_step`, then one prefix gives way to another."""

    step: str = " "
    own_step: str = " "
    dropped: str = ""
    added: str = ""

    @property
    def shifts(self) -> bool:
        return bool(self.dropped or self.added)

    def __call__(self, indent: str) -> str | None:
        """The indent in the file's terms; None if it lies left of the file's margin."""
        steps = 0
        while indent.startswith(self.step):
            indent, steps = indent.removeprefix(self.step), steps + 1
        indent = self.own_step * steps + indent
        if not indent.startswith(self.dropped):
            return None
        return self.added + indent.removeprefix(self.dropped)


def rule_for(pairs: Sequence[tuple[str, str]], sent: str, own: str) -> Reindent | None:
    """The one rule that turns the first indent of every pair into the second, if there is one.

    `sent` and `own` are whole texts, which show how each side indents.
    """
    for step, own_step in _steps(sent, "".join(indent for _, indent in pairs), own):
        first, wanted = Reindent(step, own_step)(pairs[0][0]) or "", pairs[0][1]
        if wanted.endswith(first):
            rule = Reindent(step, own_step, added=wanted[: len(wanted) - len(first)])
        else:
            rule = Reindent(step, own_step, dropped=first[: len(first) - len(wanted)])
        if all(rule(indent) == own_indent for indent, own_indent in pairs):
            return rule
    return None


def _steps(sent: str, own_indents: str, own: str) -> Iterator[tuple[str, str]]:
    """What one level may be on each side, likeliest first."""
    has_tabs = "\t" in own_indents if own_indents else own.count("\n\t") > own.count("\n ")
    indents = re.findall(r"(?m)^[ \t]+(?=\S)", sent)
    sent_tabs = any(indent.startswith("\t") for indent in indents)
    steps = ["\t"] if sent_tabs else _spaces(math.gcd(*map(len, indents)))
    if has_tabs:
        return itertools.product(steps, ["\t"])
    same: list[tuple[str, str]] = [] if sent_tabs else [(" ", " ")]
    return itertools.chain(same, itertools.product(steps, _spaces(_usual_step(own))))


def _spaces(likeliest: int) -> list[str]:
    return [" " * width for width in sorted(USUAL_WIDTHS, key=lambda width: width != likeliest)]


def _usual_step(text: str) -> int:
    widths = map(len, re.findall(r"(?m)^ *(?=\S)", text[:100_000]))
    rises = collections.Counter(b - a for a, b in itertools.pairwise(widths) if b > a)
    return max(rises, key=rises.__getitem__, default=0)
