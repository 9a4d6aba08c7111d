"""Ranking a project's files for a query, and then the definitions in the best of them.

A score is a weighted sum of signals, and stands for log odds. The weights were fitted to reports
of real bugs and rounded; docs/first-message.md says to which.
"""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ..project.snapshot import Snapshot
from .citations import frames_among, resolve
from .corpus import FileSet
from .definitions import Definition, definitions_of
from .files import is_peripheral, read_source
from .index import Index
from .query import Citation, Query
from .signals import Signal, best_first, weighted_sum

MAX_FILES, MAX_PARSED_CHARACTERS = 20, 1_500_000
LEADING_FILES = 5
MAX_DEFINITIONS = 60
MAX_SCORE_GAP = 7
"""A definition this far behind the best is a thousand times less likely, and only a distraction."""


@dataclass(frozen=True)
class Ranking:
    """The files and definitions that a query is about, the likeliest first."""

    files: list[str]
    definitions: list[Definition]
    citations: list[Citation]
    """Those of the query that mean a source file of the project."""


def rank(
    snapshot: Snapshot, sources: FileSet, query: Query, trail: Mapping[Definition, float]
) -> Ranking:
    """Rank the source files, then their definitions.

    `trail` is what the failing tests lead to. What is off it, and shares nothing with the query, is
    left out.
    """
    citations = resolve(query.citations, sources.paths)
    scores = _score_files(sources, query, citations, trail)
    files: dict[str, float] = {}
    candidates: list[Definition] = []
    room = MAX_PARSED_CHARACTERS
    last_cited = [sources.paths.index(citation.path) for citation in citations[-1:]]
    for number in dict.fromkeys(last_cited + best_first(scores)):
        path = sources.paths[number]
        if len(files) == MAX_FILES:
            break
        if snapshot.ignore.ignored_part(path):  # Too slow to ask of every file beforehand.
            continue
        files[path] = scores[number]
        if sources.sizes[number] <= room:
            room -= sources.sizes[number]
            candidates += definitions_of(path, read_source(snapshot, path))
    candidates = [each for each in candidates if _is_candidate(each, citations)]
    frames = frames_among(candidates, citations)
    reached = {n: trail[each] for n, each in enumerate(candidates) if each in trail}
    scores = _score_definitions(candidates, files, query, frames, reached)
    least = max(scores.values(), default=0) - MAX_SCORE_GAP
    best = [n for n in best_first(scores) if scores[n] >= least or n in frames or n in reached]
    # Where it broke is always worth a look, though the fault is often elsewhere.
    leads = best_first(frames)[:1] + best_first(reached)[:1]
    best = list(dict.fromkeys(best[:2] + leads + best))[:MAX_DEFINITIONS]
    return Ranking(list(files), [candidates[number] for number in best], citations)


def _is_candidate(definition: Definition, citations: list[Citation]) -> bool:
    """Whether a definition may be at fault. Imports are only where a compiler says so."""
    if definition.is_import:
        return any(c.path == definition.path and c.line in definition.lines for c in citations)
    return not definition.is_test


def _score_files(
    sources: FileSet, query: Query, citations: list[Citation], trail: Mapping[Definition, float]
) -> dict[int, float]:
    reached: dict[str, float] = {}
    for each, weight in trail.items():
        reached[each.path] = max(reached.get(each.path, 0), math.sqrt(weight))
    declares_a_name: dict[int, float] = defaultdict(float)
    for numbers in sources.declarers(query.names):
        for number in numbers:
            declares_a_name[number] = min(1, declares_a_name[number] + 1 / len(numbers))
    cited = {citation.path for citation in citations}
    scores = weighted_sum(
        (6, sources.by_text.scores(query.terms)),
        (2, sources.by_names.scores(query.terms)),
        (1.5, sources.by_path.scores(query.terms)),
        (1.2, declares_a_name),
        (3, {number: 1 for number, path in enumerate(sources.paths) if path in cited}),
        (
            5,
            {number: reached[path] for number, path in enumerate(sources.paths) if path in reached},
        ),
    )
    for number in scores:
        scores[number] += 0.2 * math.log(sources.sizes[number])
        if is_peripheral(sources.paths[number]):
            scores[number] -= 2
    # A fault is often beside the code that the user sees, and described in other words.
    nearness: dict[str, float] = {}
    for place, number in enumerate(best_first(scores)[:LEADING_FILES], 1):
        nearness.setdefault(posixpath.dirname(sources.paths[number]), 1 / place)
    for number in scores:
        scores[number] += nearness.get(posixpath.dirname(sources.paths[number]), 0)
    return scores


def _score_definitions(
    candidates: list[Definition],
    files: dict[str, float],
    query: Query,
    frames: Signal,
    reached: Signal,
) -> dict[int, float]:
    namesakes = Counter(each.short_name for each in candidates)
    is_named, owner_is_named = {}, {}
    for number, each in enumerate(candidates):
        if each.name in query.names and each.owner:
            is_named[number] = 2.0
        elif each.short_name in query.names:
            is_named[number] = 1 / namesakes[each.short_name]
        if each.owner in query.names:
            owner_is_named[number] = 2.0
    scores = weighted_sum(
        (5, Index(each.text for each in candidates).scores(query.terms)),
        (2, Index(each.name for each in candidates).scores(query.terms)),
        (1, is_named),
        (1, owner_is_named),
        (3, frames),
        (8, {number: math.sqrt(weight) for number, weight in reached.items()}),
    )
    for number in scores:
        each = candidates[number]
        # More code holds more bugs, and BM25 leans the other way.
        scores[number] += 0.5 * files[each.path] + 0.75 * math.log(len(each.code_lines))
        if each.is_function:
            scores[number] += 1.3
    return scores
