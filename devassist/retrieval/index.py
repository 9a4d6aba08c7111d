"""Full-text search over a list of documents, by SQLite's FTS5."""

import re
import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..util.text import well_formed

# The capital is matched first, since a pattern that starts by looking behind is far slower.
_INNER_CAPITAL = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")


def split_camel_case(text: str) -> str:
    """Put spaces in camel case, as in `parse HTTP Date`. The tokenizer splits at underscores."""
    return _INNER_CAPITAL.sub(lambda capital: " " + capital[0], text)


def _prepared(document: str) -> str:
    # SQLite refuses the stand-ins for undecodable bytes.
    return split_camel_case(document if document.isascii() else well_formed(document))


class Index:
    """An in-memory index of stemmed words. A document is known by its place in the list."""

    def __init__(self, documents: Iterable[str]) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute(
            "CREATE VIRTUAL TABLE search USING fts5(words, content='', tokenize='porter unicode61')"
        )
        with self._database:
            self._database.executemany(
                "INSERT INTO search(rowid, words) VALUES (?, ?)",
                enumerate(map(_prepared, documents)),
            )

    def scores(self, terms: Mapping[str, float]) -> dict[int, float]:
        """The weighted BM25 score of each document that holds a term, scaled so the best is 1."""
        totals: dict[int, float] = defaultdict(float)
        # FTS5 cannot weigh the terms of one query, and BM25 is a sum over terms in any case.
        for term, weight in terms.items():
            phrase = '"' + term.replace('"', '""') + '"'
            query = "SELECT rowid, -bm25(search) FROM search WHERE search MATCH ?"
            for number, score in self._database.execute(query, (phrase,)):
                totals[number] += weight * score
        best = max(totals.values(), default=1)
        return {number: total / best for number, total in totals.items()}
