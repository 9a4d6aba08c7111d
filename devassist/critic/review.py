"""What a critic concluded."""

from dataclasses import dataclass

from ..result import Confidence


@dataclass(frozen=True)
class Review:
    """A critic's objections to a patch, and its confidence in it."""

    objections: tuple[str, ...]
    """Any one rejects the patch. Each names a line, and says what to do instead."""
    confidence: Confidence
