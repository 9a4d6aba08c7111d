"""Matching the places that a request cites to the project's own files and definitions."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from .definitions import Definition
from .query import Citation
from .signals import Signal

MAX_NAMESAKES = 3


def resolve(citations: Iterable[Citation], paths: Iterable[str]) -> list[Citation]:
    """The citations that mean one of `paths`, in their order, each with the project's path."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[posixpath.basename(path)].append(path)
    meant: dict[str, list[str]] = {}
    found = []
    for citation in citations:
        if citation.path not in meant:
            namesakes = by_name.get(posixpath.basename(citation.path), [])
            meant[citation.path] = _closest(citation.path, namesakes)
        found += [replace(citation, path=path) for path in meant[citation.path]]
    return found


def _closest(cited: str, namesakes: list[str]) -> list[str]:
    """The paths that share the longest ending with a cited one.

    Only the ending counts, since an installed copy has another prefix.
    """
    cited_parts = posixpath.normpath(cited).split("/")[::-1]
    lengths = {}
    for path in namesakes:
        parts = path.removeprefix("src/").split("/")[::-1]
        shared = len(posixpath.commonprefix([cited_parts, parts]))
        # One name in common is chance when both go on: `urllib/parse.py` is not `shop/parse.py`.
        if shared > 1 or 1 in (len(parts), len(cited_parts)):
            lengths[path] = shared, path == cited
    best = max(lengths.values(), default=None)
    closest = [path for path, length in lengths.items() if length == best]
    return closest if len(closest) <= MAX_NAMESAKES else []


def frames_among(candidates: list[Definition], citations: list[Citation]) -> Signal:
    """The definitions that a traceback passes through. The last counts double."""
    by_path = defaultdict(list)
    for number, each in enumerate(candidates):
        by_path[each.path].append(number)
    signal: dict[int, float] = {}
    last: list[int] = []
    for citation in dict.fromkeys(reversed(citations)):
        in_file = by_path[citation.path]
        at_line = [n for n in in_file if citation.line in candidates[n].lines]
        # The user may run another version, in which the lines have moved.
        by_name = [n for n in in_file if candidates[n].short_name == citation.function]
        meant = [n for n in at_line if n in by_name] or by_name or at_line
        signal |= dict.fromkeys(meant, 0.5)
        last = last or meant
    return signal | dict.fromkeys(last, 1)
