"""Running the search, and confirming what it finds with a real run of the tests."""

import time
from dataclasses import dataclass, field

from devassist import ToolContext, ToolError

from .drivers import drive
from .goal import Goal
from .suspects import Location, locate

MAX_SECONDS = 60.0
MAX_CONFIRMATIONS = 5
GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Fix:
    path: str
    start: int
    """An offset into the file's text."""
    old: str
    new: str
    line: int
    name: str
    summary: str
    likelihood: float


@dataclass(frozen=True)
class Repair:
    location: Location
    tried: int = 0
    untried: int = 0
    written: Fix | None = None
    others: list[Fix] = field(default_factory=list)
    """They passed in the search too, and were not confirmed."""


def repair(ctx: ToolContext) -> Repair:
    began = time.monotonic()
    deadline = began + ctx.timeout * 0.9
    location = locate(ctx)
    if not location.suspects or not location.goal:
        return Repair(location)
    confirming = 2 * location.params["suite_seconds"] + GRACE_SECONDS
    now = time.monotonic()
    available = deadline - now
    seconds = min(began + MAX_SECONDS - now, max(available - confirming, available / 2))
    seconds = max(seconds, min(available / 2, MAX_SECONDS / 4), 0.1)
    reports = drive(ctx, "search", location.params | {"seconds": seconds}, seconds + GRACE_SECONDS)
    tried = sum(report.get("tried", 0) for report in reports)
    untried = max(0, sum(report.get("candidates", 0) for report in reports) - tried)
    fixes = [Fix(**report["fix"]) for report in reports if "fix" in report]
    fixes.sort(key=lambda fix: (-fix.likelihood, fix.path, fix.start, fix.new))
    ctx.emit("offline_search", tried=tried, passing=len(fixes), seconds=time.monotonic() - now)
    for rank, fix in enumerate(fixes[:MAX_CONFIRMATIONS]):
        remaining = deadline - time.monotonic()
        if remaining > 0 and _write_if_it_passes(ctx, location.goal, fix, remaining):
            return Repair(location, tried, untried, fix, fixes[rank + 1 :])
    return Repair(location, tried, untried)


def _write_if_it_passes(ctx: ToolContext, goal: Goal, fix: Fix, timeout: float) -> bool:
    original = ctx.sandbox.read_text(fix.path)
    before, after = original[: fix.start], original[fix.start :]
    if not after.startswith(fix.old) or ctx.tests.is_test_file(fix.path):
        return False
    try:
        ctx.sandbox.write_text(fix.path, before + fix.new + after.removeprefix(fix.old))
    except ToolError:  # The file's encoding may lack a character.
        return False
    passes = False
    try:
        passes = goal.is_met_by(ctx.tests.run(timeout=timeout))
    finally:
        if not passes:
            ctx.sandbox.write_text(fix.path, original)
    return passes
