"""What was said between a run's request and its last summary."""

import itertools
from typing import NamedTuple

from ..journal.reader import Journal


class Exchange(NamedTuple):
    """How the run had ended, and the further message with which the user answered."""

    summary: str
    is_answer: bool
    """The summary answers a question, and is Markdown."""
    message: str


def exchanges_of(journal: Journal) -> list[Exchange]:
    """One exchange for each follow-up, in their order."""
    return [
        Exchange(
            before.result.summary if before.result else "",
            bool(before.result and before.result.reason == "answered"),
            segment.message,
        )
        for before, segment in itertools.pairwise(journal.segments)
        if segment.message
    ]
