"""The words that a search goes by. They are letters and digits only, so never query syntax."""

import re

MOST_TERMS = 24
_COMMON = """
    a about after all also an and any are as at be been before but by can could did do does for from
    get gets give gives had has have how i if in into is it its me my no not now of on one only or our
    please should so some than that the their then there these this to too us was we were what when
    where which while who why will with would you your
    assert assertion bug code error fail failed fails false file fix none py self test tests true
"""
COMMON = frozenset(_COMMON.split())


def words_of(text: str) -> list[str]:
    """The searchable words of a text.

    Names are taken apart, so `parseDate` and `test_parse_date` share two words.
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return [word for word in words if 1 < len(word) < 60 and word not in COMMON]


def terms_of(query: str) -> list[str]:
    """The first distinct words of a query."""
    return list(dict.fromkeys(words_of(query)))[:MOST_TERMS]


def enough_of(terms: list[str]) -> int:
    """How many of the terms an episode must share. One word of a sentence is chance."""
    return 1 if len(terms) <= 2 else max(2, len(terms) // 4)
