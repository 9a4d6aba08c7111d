"""Features from a statement's own text: how much it does, and what it shares with the failures."""

from __future__ import annotations

import ast
import math
from collections import Counter
from typing import Any, Collection, Iterator

from ..clues import Clues, stems_of
from ..source import last_name
from .features import Feature, Statement, constants_in, function_of, nodes_in
from .tables import entries_of

PARTS = (ast.Name, ast.Attribute, ast.Constant, ast.operator, ast.cmpop, ast.boolop, ast.unaryop)
MAX_PARTS, LEAST_IN_CONSTANT, CHARACTERS_A_PART = 20, 5, 4


def text_features(statements: Collection[Statement], clues: Clues) -> Iterator[Feature]:
    """Score statements by their size, and by the names they share with tests and request."""
    vocabulary = {statement: _stems_in(statement[1]) for statement in statements}
    uses = Counter(stem for stems in vocabulary.values() for stem in stems)
    said = stems_of(" ".join(clues.title_words)) | clues.request_stems
    for statement in statements:
        source, node = statement
        nodes = nodes_in(node)
        yield statement, "size", math.log(1 + _parts_in(statement))
        name = getattr(source.holder(node), "name", "")
        yield statement, "called by the test", name in clues.names
        yield statement, "named in the request", name in clues.request_names
        stems = stems_of(name)
        yield statement, "named like the test", len(stems & said) / max(len(stems), 1)
        # A word that few statements use says more.
        rarity = sum(uses[stem] ** -0.5 for stem in vocabulary[statement] & said)
        yield statement, "shares words with the test", min(1.0, rarity)
        names = {*map(last_name, nodes), *(getattr(each, "arg", "") for each in nodes)}
        yield statement, "named in the error", not names.isdisjoint(clues.blamed)
        yield statement, "holds the wrong text", any(map(clues.is_stray, constants_in(nodes)))


def _parts_in(statement: Statement) -> float:
    """How much there is to get wrong: for a table, in one entry."""
    node = statement[1]
    parts: float = sum(isinstance(each, PARTS) for each in nodes_in(node))
    is_constant = isinstance(node, (ast.Assign, ast.AnnAssign)) and not function_of(statement)
    if is_constant:  # Its text is likely a pattern or a format, in which every character counts.
        texts = [each for each in constants_in(nodes_in(node)) if isinstance(each, str)]
        parts += sum(map(len, texts)) / CHARACTERS_A_PART
    parts /= len(entries_of(node)) or 1
    if is_constant:
        parts = max(parts, LEAST_IN_CONSTANT)
    return min(parts, MAX_PARTS)


def _stems_in(statement: Any) -> set[str]:
    return stems_of(" ".join(map(last_name, nodes_in(statement))))
