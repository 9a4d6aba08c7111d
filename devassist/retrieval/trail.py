"""Following the names that a failing test uses, through imports and calls.

A failed assertion's stack has only the test's own line, so it says nothing of the code at fault.
"""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from ..project.outline import outline_of
from ..project.outline.modules import family_of, script_imported
from ..project.snapshot import Snapshot
from .citations import resolve
from .corpus import Corpus
from .definitions import Definition, definitions_of
from .files import is_peripheral, is_test, read_source
from .query import Query

STEPS, WIDTH = 4, 25
"""How many calls deep it goes, and from how many definitions it goes on at each step."""
MAX_FILES, MAX_DECLARERS = 80, 8
PER_STEP, PER_HELPER = 0.5, 0.9
OFF_THE_FAILING_LINE, NOT_A_FUNCTION = 0.6, 0.5
_STRING_OR_NAME = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'(?!\w)|(\.?#?[A-Za-z_$][\w$]*)""")


def follow(
    snapshot: Snapshot, corpus: Corpus, query: Query, tests: list[Definition]
) -> dict[Definition, float]:
    """The definitions that the tests lead to, each with a weight of up to 1. Helpers are there too."""
    resolver = _Resolver(snapshot, corpus)
    cited = {(c.path, c.line) for c in resolve(query.citations, {test.path for test in tests})}
    weights = dict.fromkeys(tests, 1.0)
    latest = tests
    for _ in range(STEPS + 1):
        reached: dict[Definition, float] = {}
        for user in latest:
            failing = [number for number in user.lines if (user.path, number) in cited]
            step = PER_HELPER if user.is_test or is_test(user.path) else PER_STEP
            for used, share in resolver.used_by(user, failing):
                weight = weights[user] * step * share
                if weight > max(weights.get(used, 0), reached.get(used, 0)):
                    reached[used] = weight
        weights |= reached
        latest = sorted(reached, key=lambda each: -reached[each])[:WIDTH]
    return {each: weight for each, weight in weights.items() if each not in tests}


class _Resolver:
    """Says which definitions a name may mean. It knows no types, so it goes by nearness."""

    def __init__(self, snapshot: Snapshot, corpus: Corpus) -> None:
        self._snapshot, self._corpus = snapshot, corpus
        self._text = functools.cache(lambda path: read_source(snapshot, path))
        self._defined: dict[str, dict[str, list[Definition]]] = {}

    def used_by(
        self, user: Definition, failing: Collection[int]
    ) -> Iterator[tuple[Definition, float]]:
        """What a definition names, each with the odds that it is meant and matters."""
        code = outline_of(user.path, self._text(user.path)).code
        names: dict[str, float] = {}
        for number in user.lines:
            weight = OFF_THE_FAILING_LINE if failing and number not in failing else 1
            for name in filter(None, _STRING_OR_NAME.findall(code[number - 1])):
                names[name] = max(weight, names.get(name, 0))
        imported = self._imports(user.path)
        for name, weight in names.items():
            meant = self._meant(name.lstrip("."), user, imported)
            meant = [each for each in meant if each != user]
            odds = {each: _odds(each, name, user, names, imported) for each in meant}
            # Overloads are one function, and do not share its odds.
            total = max(1, sum({(each.path, each.name): odds[each] for each in meant}.values()))
            for each in meant:
                yield each, weight * odds[each] / total * (each.is_function or NOT_A_FUNCTION)

    def _meant(self, name: str, user: Definition, imported: dict[str, str]) -> list[Definition]:
        paths = [user.path, *self._corpus.sources.paths_declaring(name)]
        if is_test(user.path):
            folder = posixpath.dirname(user.path)
            helpers = self._corpus.tests.paths_declaring(name)
            paths += [p for p in helpers if posixpath.dirname(p) == folder or name in imported]
        paths = [path for path in paths if family_of(path) == family_of(user.path)]
        paths.sort(key=lambda path: -_nearness(path, user.path, imported.values()))
        meant = [
            each
            for path in dict.fromkeys(paths[:MAX_DECLARERS])
            for each in self._definitions(path).get(name, ())
            if user.is_test or not each.is_test
        ]
        if name in imported and (path := imported[name]):
            defined = self._definitions(path)
            # A default import has whatever name the importer likes.
            meant = (
                defined.get(name) or meant or defined.get("") or next(iter(defined.values()), [])
            )
        # To name a class is to call its constructor, which JavaScript calls so.
        made = (c for each in meant for c in self._definitions(each.path).get("constructor", ()))
        return meant + [each for each in made if each.owner == name]

    def _imports(self, path: str) -> dict[str, str]:
        """Each imported name, with the project's file that it comes from if that is known."""
        return {
            block.name: script_imported(path, block.source, self._snapshot.__contains__)
            for block in outline_of(path, self._text(path)).blocks
            if block.source
        }

    def _definitions(self, path: str) -> dict[str, list[Definition]]:
        """A file's definitions by their short names. A function with no name is under ""."""
        if path not in self._defined and len(self._defined) < MAX_FILES:
            self._defined[path] = defaultdict(list)
            text = "" if self._snapshot.is_ignored(path) else self._text(path)
            for each in definitions_of(path, text):
                if (each.name or each.is_function) and not each.is_titled:
                    self._defined[path][each.short_name].append(each)
        return self._defined.get(path, {})


def _nearness(path: str, user: str, imported: Collection[str]) -> float:
    if path == user or path in imported:
        return 4
    if posixpath.dirname(path) == posixpath.dirname(user).replace("src/test/", "src/main/"):
        return 2
    return 0.2 if is_peripheral(path) else 1


def _odds(
    used: Definition, name: str, user: Definition, names: Collection[str], imported: dict[str, str]
) -> float:
    """How well a definition fits a use of its name, against its namesakes."""
    odds = _nearness(used.path, user.path, imported.values())
    owner = used.owner.rpartition(".")[2]
    if owner and (owner in names or owner == user.owner.rpartition(".")[2]):
        odds *= 4
    elif bool(owner) != name.startswith(".") and not used.is_test:
        odds *= 0.3  # A method is called on something, and a function seldom is.
    return odds
