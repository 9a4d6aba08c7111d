"""What a request gives a search to go by: its words, its names and the places it cites."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ..project.syntax_trees import language_of
from ..util.text import clip, without_colour
from .index import split_camel_case

MAX_CHARACTERS = 24_000
MAX_WORDS, MAX_PAIRS = 150, 150
PAIR_WEIGHT = 0.5
OPENING_WEIGHT = 2
OPENING_CHARACTERS = 120
_COMMON = """
    a about actually after all already also although am an and another any are as at be because been
    before being both but by can cannot could did do does doesn don each either even expect expected
    for from get gets give gives got had has have here how however i if in instead into is isn it its
    just like may me might more most much my no not now of on one only or other our out please rather
    same see seems should since so some still such than that the their them then there these they
    think this those though to too up us use used using very want was way we well were what when where
    whether which while who why will with without work works would wrong you your
    assert bug def failed fails fix import issue passed problem py self test tests traceback
"""
COMMON = frozenset(_COMMON.split())
_PATH = r"(?<![\w./\\@+-])[\w./\\@+-]{1,300}\.[A-Za-z]{1,6}\b"
_CITATION = re.compile(rf"""({_PATH})(?:(?:", line |:\[?|\()(\d{{1,7}})(?:(?:, |: )in (\w+))?)?""")
_NAME = re.compile(r"(?<!\w)[^\W\d]\w*(?:\.[^\W\d]\w*)*")
_TRACEBACK_NOISE = re.compile(r"""File "[^"\n]{0,300}", line \d+|\(most recent call last\)""")
_TOOLCHAIN_FRAME = re.compile(
    r"(?m)^(?: *\d+: .*\n)?[ \t]*at .*(?:/rustc/|/rustlib/|\bnode:|/node_modules/\.?@?(?:vite|jest)).*"
    r"|^[ \t]*at (?:java\.|jdk\.|org\.junit\.|org\.apache\.maven\.surefire).*"
    r"|^(?:created by )?(?:testing\.|runtime[./]|reflect\.|panic\().*\n\s+\S.*\.go:\d+.*"
)
"""A frame of a standard library or a test runner, whose file may have a namesake in the project."""
_FAILURE = re.compile(r"(?m)^FAILED (.{1,300}?\.[a-z]{1,4})(?:::(.*)|: .*)?$")


@dataclass(frozen=True)
class Citation:
    """A file that the text names, as a frame of a traceback does. Its prefix may be foreign."""

    path: str
    line: int | None
    function: str | None


@dataclass(frozen=True)
class Query:
    """A request, parsed for searching."""

    terms: dict[str, float]
    """Words and pairs of adjacent words, with their weights. Letters and digits only."""
    names: frozenset[str]
    """Identifiers that are written as code, and each `owner.member` among them."""
    citations: tuple[Citation, ...]
    """The frames of a stack are in Python's order: the innermost comes last."""
    failures: tuple[tuple[str, str], ...] = ()
    """The file and the name of each test that is said to have failed."""


def parse_query(text: str) -> Query:
    """Pick the weighted words, the identifiers and the cited places out of a text."""
    text = _TOOLCHAIN_FRAME.sub("", clip(without_colour(text), MAX_CHARACTERS))
    citations = [
        Citation(path.replace("\\", "/"), int(line) if line else None, function or None)
        for path, line, function in _CITATION.findall(text)
    ]
    inner_first = [each for each in citations if language_of(each.path) and each.line]
    citations = [each for each in citations if each not in inner_first] + inner_first[::-1]
    prose = _TRACEBACK_NOISE.sub(" ", text)
    return Query(_terms(prose), _names(prose), tuple(citations), tuple(_FAILURE.findall(text)))


def words_of(text: str) -> list[str]:
    """A text's words in lower case, with `snake_case` and `camelCase` split."""
    return re.findall(r"[^\W_]+", split_camel_case(text).lower())


def _is_telling(word: str) -> bool:
    return 1 < len(word) < 40 and word not in COMMON and not word.isdigit()


def _terms(text: str) -> dict[str, float]:
    """Weigh a text's words, and its pairs of adjacent words.

    Pairs find what single words blur: a name in several parts, or a quoted message.
    """
    words: Counter[str] = Counter()
    pairs: Counter[str] = Counter()
    for line in text.splitlines():
        parts = words_of(line)
        words.update(filter(_is_telling, parts))
        for first, second in pairwise(parts):
            if _is_telling(first) and _is_telling(second):
                pairs[f"{first} {second}"] += 1
    terms = {word: 1 + math.log(count) for word, count in words.most_common(MAX_WORDS)}
    for pair, count in pairs.most_common(MAX_PAIRS):
        terms[pair] = PAIR_WEIGHT * (1 + math.log(count))
    # A report opens with its subject, and a long one goes on to much else.
    opening = words_of(text.strip().partition("\n")[0][:OPENING_CHARACTERS])
    for word in filter(_is_telling, opening):
        terms.setdefault(word, 1)
    for term in terms.keys() & {*opening, *map(" ".join, pairwise(opening))}:
        terms[term] *= OPENING_WEIGHT
    return terms


def _names(text: str) -> frozenset[str]:
    names: set[str] = set()
    for match in _NAME.finditer(text):
        name = match[0]
        is_called_or_quoted = text[match.end() : match.end() + 1] in ("(", "`")
        is_no_plain_word = "_" in name or "." in name or name[1:] != name[1:].lower()
        if is_called_or_quoted or is_no_plain_word:
            parts = name.split(".")
            names.update(parts, map(".".join, pairwise(parts)))
    return frozenset(names)
