"""Matching the paths that a request cites to the project's own files."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from .query import Citation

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
    """Those that share the longest ending with it, since an installed copy has another prefix."""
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
