"""How unlikely it is that honest code would name a value that a test also names."""

import math
import re
from collections.abc import Hashable

from ...examples import NUMBER, number_of
from ..syntax import leaves

EVERYDAY, SOME, RARE, UNIQUE = range(4)
# The edges of clocks, calendars, ordinals and angles.
LANDMARKS = {11, 12, 13, 23, 24, 28, 29, 30, 31, 59, 60, 90, 180, 360, 365, 366, 1970, 3600, 86400}
# Keywords, options, media types, addresses and the like: a program's vocabulary.
TERM = re.compile(r"\W{0,3}[^\W\d][\w./:+-]*( [A-Za-z]+){0,2}\W{0,2}|\W+|\d+(\.\d+){3}|.{,3}")
PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(foo|bar|baz|qux|spam|abc|xyz|hello|alice|bob|lorem)(?![a-z])"
)


def is_blank(value: Hashable) -> bool:
    """Whether a value is empty, 0, 1 or -1, which any code may name."""
    return not value or value in (1, -1)


def rarity(value: Hashable) -> int:
    """Grade a value from `EVERYDAY` (0, 12, 1024) through `SOME` and `RARE` to `UNIQUE`."""
    match value:
        case _ if is_blank(value):
            return EVERYDAY
        case tuple():
            total = sum(map(rarity, leaves(value)))
            return min(total + (total > 0 and len(value) > 1), max(RARE, *map(rarity, value)))
        case bytes():
            return rarity(value.decode("latin-1"))
        case str():
            return _of_text(value.strip()[:200])
        case float() if not math.isfinite(value):
            return EVERYDAY
        case float() if not value.is_integer():
            return SOME if len(f"{abs(value):f}".replace(".", "").strip("0")) < 2 else RARE
        case int() | float():
            return _of_whole_number(abs(int(value)))
    return EVERYDAY


def _of_whole_number(number: int) -> int:
    if number <= 2 or number in LANDMARKS or number.bit_length() > 200:
        return EVERYDAY
    is_binary = number > 100 and any(n.bit_count() == 1 for n in (number, number + 1))
    if is_binary or re.fullmatch("100+|99+", str(number)):
        return EVERYDAY
    return SOME if number < 1000 else RARE


def _of_text(text: str) -> int:
    if len(text) < 2:
        return EVERYDAY
    if re.fullmatch(NUMBER, text):
        return max(SOME, rarity(number_of(text)))
    if re.fullmatch(r"\d+([-:]\d+)+", text) and not any(
        _of_whole_number(int(part)) for part in re.findall(r"\d+", text)
    ):
        return SOME  # The edge of a clock or a calendar, such as "24:00".
    if re.fullmatch("[MDCLXVI]{5,}", text):
        return RARE  # A number, not a keyword.
    is_made_up = bool(PLACEHOLDER.search(text))
    if not is_made_up and TERM.fullmatch(text):
        return SOME
    has_many_digits = len(set(text) & set("123456789")) > 3
    return UNIQUE if len(text) >= 16 and (is_made_up or has_many_digits) else RARE
