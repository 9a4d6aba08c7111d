"""The project's source files and tests, indexed once for all of a run's requests."""

import functools
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..project.snapshot import Snapshot
from ..project.syntax_trees import language_of
from .citations import resolve
from .definitions import declared_names, outlined_names
from .files import is_peripheral, is_test, read_source, source_sizes
from .index import Index
from .query import Query, words_of

MAX_FILES, MAX_BYTES = 15_000, 32 * 1024**2
"""For the source, and again for the tests."""
MAX_OUTLINED_BYTES, MAX_OUTLINED_FILE_BYTES = 3 * 1024**2, 500_000
"""Past these, a file's names are found with no parser."""


class FileSet:
    """Files that can be searched by their text, by the names they declare and by their paths."""

    def __init__(self, snapshot: Snapshot, chosen: list[str]) -> None:
        self._snapshot = weakref.proxy(snapshot)  # Or the cache below would keep it alive.
        self.paths: list[str] = []
        self.sizes: list[int] = []
        self._declared: list[list[str]] = []
        room = MAX_OUTLINED_BYTES
        for path in chosen:
            if text := read_source(snapshot, path):
                self.paths.append(path)
                self.sizes.append(len(text))
                fits = len(text) <= min(room, MAX_OUTLINED_FILE_BYTES)
                if language_of(path) and fits and not is_peripheral(path):
                    room -= len(text)
                    self._declared.append(outlined_names(path, text))
                else:
                    self._declared.append(declared_names(path, text))
        self.by_names = Index(" ".join(names) for names in self._declared)
        self.by_path = Index(path.rpartition(".")[0] for path in self.paths)

    @functools.cached_property
    def by_text(self) -> Index:
        """The index of the files' whole text. It is costly, so it is built only when asked for."""
        return Index(read_source(self._snapshot, path) for path in self.paths)

    def paths_declaring(self, name: str) -> list[str]:
        return self._paths_by_name.get(name, [])

    @functools.cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, declared in zip(self.paths, self._declared, strict=True):
            for name in set(declared):
                found[name].append(path)
        return found

    def declarers(self, names: frozenset[str]) -> Iterator[list[int]]:
        """For each of the names that is declared, the files that declare it."""
        found = defaultdict(list)
        for number, declared in enumerate(self._declared):
            for name in sorted(names.intersection(declared)):
                found[name].append(number)
        yield from found.values()


@dataclass(frozen=True)
class Corpus:
    """A snapshot's indexed source files and tests."""

    chosen: tuple[list[str], list[str]]
    sources: FileSet
    tests: FileSet
    left_out: int
    """How many source files were past the limits."""


_corpora: weakref.WeakKeyDictionary[Snapshot, Corpus] = weakref.WeakKeyDictionary()


def corpus_of(snapshot: Snapshot, query: Query) -> Corpus:
    """Index a snapshot, or return its cached index.

    The query matters only in a project past the limits, where it chooses what is indexed.
    """
    sources: dict[str, int] = {}
    tests: dict[str, int] = {}
    for path, size in source_sizes(snapshot).items():
        group = tests if is_test(path) else sources
        group[path] = size
    chosen = _within_limits(sources, query), _within_limits(tests, query)
    if snapshot not in _corpora or _corpora[snapshot].chosen != chosen:
        file_sets = FileSet(snapshot, chosen[0]), FileSet(snapshot, chosen[1])
        _corpora[snapshot] = Corpus(chosen, *file_sets, len(sources) - len(chosen[0]))
    return _corpora[snapshot]


def _within_limits(sizes: dict[str, int], query: Query) -> list[str]:
    """All the files if they fit; or else those cited, then those whose paths share its words."""
    if len(sizes) <= MAX_FILES and sum(sizes.values()) <= MAX_BYTES:
        return list(sizes)
    cited = {citation.path for citation in resolve(query.citations, sizes)}

    def priority(path: str) -> tuple[bool, int, bool, int]:
        shared = len(query.terms.keys() & words_of(path))
        return path in cited, shared, not is_peripheral(path), -path.count("/")

    chosen, room = set(), MAX_BYTES
    for path in sorted(sizes, key=priority, reverse=True)[:MAX_FILES]:
        if sizes[path] <= room:
            chosen.add(path)
            room -= sizes[path]
    # A snapshot is read many times faster in its own order.
    return [path for path in sizes if path in chosen]
