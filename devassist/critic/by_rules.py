"""The default critic. It needs no model, and only parses: nothing of the patch runs here."""

from typing import Literal

from ..result import Confidence
from ..verify.verdict import Verdict
from ..workbench import Workbench
from .review import Review


def review_by_rules(
    verdict: Verdict, bench: Workbench, *, request: str | None, from_search: bool
) -> Review:
    level: Literal["medium", "low"] = "medium" if verdict.is_accepted else "low"
    return Review((), Confidence(level=level, reasons=[verdict.explanation or "The tests pass."]))
