"""The wrong exception raised or caught."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ..context.site import Site
from ..edit import Edit, fading

USUAL = ("ValueError", "TypeError", "KeyError", "IndexError", "AttributeError")


def _exceptions(site: Site) -> Iterator[tuple[str, float]]:
    named = re.findall(r"\b[A-Z]\w*(?:Error|Exception)\b|\bStopIteration\b", site.clues.messages)
    named += sorted(name for name in site.clues.names if name.endswith(("Error", "Exception")))
    named = [name for name in named if name != "AssertionError" and name in site.visible]
    yield from fading(named, 0.9, 4)
    used = [name for name in site.usage.reads if name.endswith(("Error", "Exception"))]
    yield from fading((*USUAL, *used), 0.1, 12)


def other_exception(site: Site, node: Any) -> Iterator[Edit]:
    """Raise another exception, or catch another or a further one."""
    if isinstance(node, ast.Raise) and node.exc:
        for new, weight in _exceptions(site):
            yield site.replace(getattr(node.exc, "func", node.exc), new, weight)
    elif isinstance(node, (ast.Try, ast.ExceptHandler)):
        for caught in filter(None, (each.type for each in getattr(node, "handlers", [node]))):
            for new, weight in _exceptions(site):
                yield from _catching(site, caught, new, weight)


def _catching(site: Site, caught: Any, name: str, weight: float) -> Iterator[Edit]:
    names = [site.text_of(each) for each in getattr(caught, "elts", [caught])]
    if name not in names:
        span = site.source.span(caught)
        yield Edit(*span, name, weight * (0.8 if len(names) == 1 else 0.2))
        yield Edit(*span, f"({', '.join(names)}, {name})", weight * 0.7)


RULES = (other_exception,)
