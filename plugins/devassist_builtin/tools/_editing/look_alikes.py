"""Characters that a reader cannot tell apart, and which models therefore swap."""

import functools
import unicodedata

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
SPACES = "\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
BLANK = f" \t\r\f{SPACES}{INVISIBLE}"
"""What can pad a line."""
PLAIN = {
    **dict.fromkeys(f"{INVISIBLE}\ufe0e\ufe0f", ""),
    **dict.fromkeys(SPACES, " "),
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
}
SAME_TO_THE_EYE = ("<compat>", "<wide>", "<narrow>", "<noBreak>")
"""Of Unicode's compatibility forms. The others, such as a raised digit, look different."""


def folded(text: str) -> str:
    """The text with one spelling for all that looks alike. Each character is folded by itself."""
    return text if text.isascii() else "".join(map(_folded, text))


@functools.cache
def _folded(character: str) -> str:
    if character in PLAIN:
        return PLAIN[character]
    category = unicodedata.category(character)
    if category in ("Cs", "Cf"):  # A byte that does not decode is shown as U+FFFD.
        return "\ufffd" if category == "Cs" else ""
    is_variant = unicodedata.decomposition(character).startswith(SAME_TO_THE_EYE)
    return unicodedata.normalize("NFKD" if is_variant else "NFD", character)


def place_in(text: str, count: int, start: int = 0) -> int:
    """Where the text from `start` has made `count` folded characters, with what clings to them."""
    if text.isascii():
        return start + count
    while start < len(text) and (count > 0 or not folded(text[start])):
        count -= len(folded(text[start]))
        start += 1
    return start


def named(character: str) -> str:
    """A character's code point and name."""
    if unicodedata.category(character) == "Cs":
        return f"the byte 0x{ord(character) & 0xFF:02X}"
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
