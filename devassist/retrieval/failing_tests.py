"""Finding the source of the tests that a text says have failed.

Python's are left out: its runners print a failing test's source themselves.
"""

import dataclasses
import re

from ..project.outline.by_grammar import TITLE_SEPARATOR
from ..project.snapshot import Snapshot
from ..project.syntax_trees import language_of
from .citations import resolve
from .definitions import Definition, definitions_of
from .files import is_test, read_source
from .query import Query, parse_query

MAX_FAILURES = 8
TEST_WORD_WEIGHT = 0.3
_PLACEHOLDER = re.compile(r"%[a-zA-Z#$]|\$\{.*?\}|\$[\w.]+|\\.")


def failing_tests(snapshot: Snapshot, query: Query) -> list[Definition]:
    """Each failure's test, by its id or else by the line that its stack or its compiler cites."""
    found: list[Definition] = []
    for path, name in query.failures[:MAX_FAILURES]:
        if not (language_of(path) and path in snapshot):
            continue
        definitions = definitions_of(path, read_source(snapshot, path))
        tests = [each for each in definitions if each.is_test or is_test(path)]
        lines = {citation.line for citation in resolve(query.citations, [path])}
        cited = [each for each in tests if not lines.isdisjoint(each.lines)]
        named = [each for each in tests if each.is_function and _fit(each, name)]
        best = max(named, key=lambda each: (_fit(each, name), each in cited), default=None)
        # A test that a macro or a helper makes has no definition of its own name.
        found += [best] if best else cited[:2] or _mentions(tests, name)[:1]
    return list(dict.fromkeys(found))


def with_words_of(tests: list[Definition], query: Query) -> Query:
    """The query with the tests' own words, such as a message or an option that they expect."""
    words = parse_query("\n".join(test.text for test in tests[:2])).terms
    terms = {word: TEST_WORD_WEIGHT * weight for word, weight in words.items()}
    return dataclasses.replace(query, terms=terms | query.terms)


def _fit(test: Definition, name: str) -> int:
    """How many characters of a failure's name are the test's; 0 if it is another test."""
    if test.is_titled:
        titles = test.name.split(TITLE_SEPARATOR)
        # A table's rows fill in the placeholders of their title.
        parts = [[part.strip() for part in _PLACEHOLDER.split(title)] for title in titles]
        if not all(part in name for part in parts[-1]):
            return 0
        return 1 + sum(len(part) for title in parts for part in title if part in name)
    words: list[str] = re.findall(r"[\w$]+", re.split(r"[/\[(]", name)[0])
    if test.short_name not in words:
        return 0
    is_last = test.short_name == words[-1]
    return sum(len(part) for part in test.name.split(".") if part in words) + 100 * is_last


def _mentions(tests: list[Definition], name: str) -> list[Definition]:
    last = re.split(r"::| > ", name)[-1]
    return [each for each in tests if last and last in each.text]
