"""Taking out of a request what a terminal, an editor or a CI service added to it."""

import re

from ..util.text import well_formed

# Colours and cursor moves; then titles and links; then character sets.
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([A-Z0])")
# A pattern that starts with a literal newline is found many times faster than one with `^`.
OVERWRITTEN = re.compile(r"\n[^\n]*\r(?=[^\r\n])")
TIMESTAMP = re.compile(
    r"\n(?:[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t)?"  # The job and step of `gh run view --log`.
    r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?"
    r"(?: \d\d[OE][ +]| |(?=\n))"  # GitLab adds the stream's number.
)
FEWEST_STAMPED_LINES = 5
MANY_STAMPED_LINES = 100


def clean_up(request: str) -> str:
    """The text as a terminal would leave it, with plain line ends, no colours and no timestamps."""
    text = ESCAPE.sub("", well_formed(request).replace("\ufeff", "").replace("\0", ""))
    if "\n" not in text.strip():
        text = text.replace("\r", "\n")  # These are its line ends, then.
    text = "\n" + text.replace("\r\n", "\n") + "\n"
    if "\r" in text:
        text = OVERWRITTEN.sub("\n", text).replace("\r", "")
    return _without_timestamps(text).strip()


def _without_timestamps(text: str) -> str:
    """Strip the times that start a log's lines.

    A mere few are left, since they may be what the bug is about.
    """
    if not re.search(r":\d\d:\d\d", text):  # Much the quicker search.
        return text
    bare, stamped = TIMESTAMP.subn("\n", text)
    is_most = stamped >= FEWEST_STAMPED_LINES and 2 * stamped >= text.count("\n")
    return bare if is_most or stamped >= MANY_STAMPED_LINES else text
