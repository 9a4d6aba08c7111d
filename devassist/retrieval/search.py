"""Searching a snapshot for a request. This is the slow part, so its results are kept."""

import threading
import weakref
from dataclasses import dataclass

from ..project.snapshot import Snapshot
from .corpus import corpus_of
from .failing_tests import failing_tests, with_words_of
from .nearest_test import NearestTest, first_failing_file, nearest_test
from .query import Query, parse_query
from .ranking import Ranking, rank
from .trail import follow


@dataclass(frozen=True)
class Findings:
    """What a search found: the ranked code, and the nearest test file."""

    query: Query
    ranking: Ranking
    test: NearestTest | None = None
    files_left_out: int = 0

    @property
    def paths(self) -> list[str]:
        """The relevant files: that of the best definition, the nearest test's, then the rest."""
        paths = [definition.path for definition in self.ranking.definitions] + self.ranking.files
        if self.test:
            paths.insert(1, self.test.path)
        return list(dict.fromkeys(paths))


_latest: weakref.WeakKeyDictionary[Snapshot, Findings] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def search(snapshot: Snapshot, about: str) -> Findings:
    """Find the code and the tests that a text is about.

    It is safe to call from any thread: a second caller waits for the first one's work.
    """
    query = parse_query(about)
    if not (query.terms or query.citations):
        return Findings(query, Ranking([], [], []))
    with _lock:
        if snapshot not in _latest or _latest[snapshot].query != query:
            corpus = corpus_of(snapshot, query)
            failing = failing_tests(snapshot, query)
            trail = follow(snapshot, corpus, query, failing)
            ranking = rank(snapshot, corpus.sources, with_words_of(failing, query), trail)
            test = (
                first_failing_file(snapshot, failing, trail)
                if failing
                else nearest_test(snapshot, corpus.tests, query, ranking)
            )
            _latest[snapshot] = Findings(query, ranking, test, corpus.left_out)
        return _latest[snapshot]
