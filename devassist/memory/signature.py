"""Knowing a failure again, whatever differs from one run of it to the next."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..runners.outcomes import COMMAND, CaseResult
from ..util.text import without_colour
from .entries import digest

MOST_KEYS = 200
_VOLATILE = re.compile(
    r"""
      0x[0-9a-f.]{4,} | (?<=\.\.\.)[0-9a-fx]+(?=>)                  # addresses, whole or cut
    | (?<![\w.])(/private)?/(tmp|var/tmp|var/folders|dev/shm)/[^\s'"),:]*
    | \btmp[a-z0-9_]{8}\b | \bpytest-\d+
    | \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | (?<=id=')\d+  # UUIDs, and mocks' ids
    | \b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d[\d:.,]* | \b\d\d:\d\d:\d\d[\d.,]*
    | \b\d+(\.\d+)?\ ?([nuµm]?s|secs?|seconds?)\b | \bduration_ms:?\ [\d.]+
    | \b(line|pid|port)[\ =]\d+ | (?<=[a-z])(:\d+)+\b | (?<=\d\.\d):\d+
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TELLS_OF_FAILURE = re.compile(r"fail|error|assert|panic|expected|not ok", re.IGNORECASE)
_TOTALS = re.compile(r"\d+ (passed|passing|total)", re.IGNORECASE)


def signature_of(
    failures: Sequence[CaseResult], request: str | None, root: Path
) -> tuple[str, ...]:
    """A key for each failure; with none, a key for the request."""
    if not failures:
        return (request_key(request),) if request else ()
    keys = {digest(case.id, _stable_words(gist_of(case), root)) for case in failures}
    return tuple(sorted(keys)[:MOST_KEYS])


def request_key(request: str) -> str:
    """A hash of a request that ignores case, spacing and closing punctuation."""
    return digest(request.casefold().rstrip(".!? \n").split())


def gist_of(case: CaseResult) -> str:
    """The part of a failure's output that says what went wrong.

    It is not cut to a length, since where the cut fell would depend on what varies.
    """
    if case.id == COMMAND:  # Its message is only an exit code.
        lines = without_colour(case.detail).splitlines()
        told = [
            line for line in lines if _TELLS_OF_FAILURE.search(line) and not _TOTALS.search(line)
        ]
        return "\n".join(told[:10] or lines[-3:]) or case.message
    lines = without_colour(case.message).strip().splitlines() or [case.outcome]
    return lines[0 if case.covers is None else -1]


def _stable_words(text: str, root: Path) -> list[str]:
    return _VOLATILE.sub("#", text.replace(str(root), ".")).split()
