"""Finding the tests that a new test of the request would sit beside."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from ..project.snapshot import Snapshot
from .citations import frames_among, resolve
from .corpus import FileSet
from .definitions import Definition, definitions_of
from .files import holds_tests, is_test, read_source
from .index import Index
from .query import Citation, Query, words_of
from .ranking import Ranking
from .signals import best_first, weighted_sum

SHORTLIST = 12
BEST_DEFINITIONS = 3


@dataclass(frozen=True)
class NearestTest:
    """The test file that is closest to a request."""

    path: str
    definitions: list[Definition]
    """All of the file's, in its order."""
    closest: list[Definition]
    """Its tests, the closest to the request first."""
    has_failed: bool = False
    """If so, `closest` holds the failing tests, and then the helpers and tables that they use."""


def first_failing_file(
    snapshot: Snapshot, failing: list[Definition], trail: Mapping[Definition, float]
) -> NearestTest:
    """The file of the first failing test."""
    path = failing[0].path
    own = [test for test in failing if test.path == path]
    helpers = [each for each in trail if each.path == path and (each.is_test or is_test(path))]
    helpers.sort(key=lambda each: -trail[each])
    closest = own[:1] + helpers[:1] + own[1:] + helpers[1:]
    definitions = definitions_of(path, read_source(snapshot, path))
    return NearestTest(path, definitions, closest, has_failed=True)


def nearest_test(
    snapshot: Snapshot, tests: FileSet, query: Query, ranking: Ranking
) -> NearestTest | None:
    """Find the test file that is closest to the request.

    It goes by the request's words, and by the names and paths of the code that it seems to be
    about.
    """
    terms = dict(query.terms)
    path_terms: dict[str, float] = {}
    for place, definition in enumerate(ranking.definitions[:BEST_DEFINITIONS], 1):
        for name in definition.name.split("."):
            terms.setdefault(" ".join(words_of(name)), 1)
        for word in words_of(posixpath.splitext(definition.path)[0]):
            path_terms.setdefault(word, 1 / place)
    citations = resolve(query.citations, tests.paths)
    cited = {citation.path for citation in citations}
    scores = weighted_sum(
        (1, tests.by_names.scores(terms)),
        (0.5, tests.by_path.scores(query.terms)),
        (1, tests.by_path.scores(path_terms)),
        (2, {number: 1 for number, path in enumerate(tests.paths) if path in cited}),
        (0, dict.fromkeys(range(len(tests.paths)), 1)),  # Any test shows the project's habits.
    )
    shortlist: list[int] = []
    for number in best_first(scores):
        if len(shortlist) == SHORTLIST:
            break
        path = tests.paths[number]
        if holds_tests(path) and not snapshot.ignore.ignored_part(path):
            shortlist.append(number)
    if not shortlist:
        return None
    texts = [read_source(snapshot, tests.paths[number]) for number in shortlist]
    so_far = {place: scores[number] for place, number in enumerate(shortlist)}
    best = best_first(weighted_sum((1, so_far), (1, Index(texts).scores(terms))))[0]
    path = tests.paths[shortlist[best]]
    definitions = definitions_of(path, texts[best])
    return NearestTest(path, definitions, _closest(definitions, terms, citations))


def _is_a_test(function: Definition) -> bool:
    is_marked = function.is_titled or function.is_test or "@Test" in function.text
    return is_marked or function.short_name.lower().startswith("test")


def _closest(
    definitions: list[Definition], terms: dict[str, float], citations: list[Citation]
) -> list[Definition]:
    functions = [each for each in definitions if each.is_function]
    tests = [each for each in functions if _is_a_test(each)] or definitions
    scores = weighted_sum(
        (1, Index(each.text for each in tests).scores(terms)),
        (0.5, Index(each.name for each in tests).scores(terms)),
        (3, frames_among(tests, citations)),
    )
    return [tests[number] for number in best_first(scores)] or tests
