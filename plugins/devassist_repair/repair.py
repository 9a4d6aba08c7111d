"""The repair: searching for an edit, writing the best, and going on while tests still fail."""

import dataclasses
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from devassist import ToolContext, ToolError

from .doubts import doubt_about
from .drivers import drive
from .fixes import Fix, has_a_steadier_rival, in_order, rivals_of
from .goal import RepairGoal
from .in_sandbox.odds import BELIEVABLE
from .suspects import Location, locate

MAX_SECONDS, RETRY_SECONDS = 55.0, 20.0
MAX_EDITS, MAX_CONFIRMATIONS, MAX_RECORDED = 5, 5, 12
GRACE_SECONDS, WRITING_SECONDS = 2.0, 0.3
STATE_KEY = "offline.repair"


class RepairStep(NamedTuple):
    """One edit that was written, with the other edits that also passed."""

    fix: Fix
    rivals: list[Fix]
    doubt: str
    """Why the evidence is weak. Empty if it is strong."""


@dataclass
class Repair:
    """The outcome of one call of `repair`: what was tried, and what was written."""

    location: Location
    """The latest ranking of suspects."""
    tried: int = 0
    untried: int = 0
    written: list[RepairStep] = field(default_factory=list)
    unconfirmed: Fix | None = None
    """It passed in the search, and there was no time for the whole suite."""

    @property
    def is_complete(self) -> bool:
        return bool(self.written) and not self.written[-1].fix.is_partial

    @property
    def doubt(self) -> str:
        """The first doubt about any edit, since a repair is as weak as its weakest."""
        return next((step.doubt for step in self.written if step.doubt), "")


def repair(ctx: ToolContext, next_best: bool = False) -> Repair:
    """Locate, search and write edits, until the tests pass or the time is up.

    With `next_best`, the last call's edits are first taken back and ruled out.
    """
    began = time.monotonic()
    memory = ctx.state.setdefault(STATE_KEY, {"written": [], "refused": []})
    if next_best:
        _take_back(ctx, memory)
        ctx.doubt("")
    memory["written"], memory["is_complete"] = [], False
    deadline = began + ctx.timeout - WRITING_SECONDS  # The final check has its own time.
    enough = began + (RETRY_SECONDS if next_best else MAX_SECONDS)
    result = Repair(locate(ctx))
    while result.location.suspects and (goal := result.location.goal):
        fixes = _search(ctx, result, memory["refused"], enough, deadline)
        if not (step := _write_the_best(ctx, goal, fixes, result, deadline)):
            break
        result.written.append(step)
        memory["written"].append([step.fix.path, step.fix.start, step.fix.old, step.fix.new])
        is_late = time.monotonic() + 2 * goal.run.seconds > min(enough, deadline)
        if result.is_complete or is_late or len(result.written) == MAX_EDITS:
            break
        result.location = locate(ctx)
    memory["is_complete"] = result.is_complete
    return result


def last_repair_was_complete(state: Mapping[str, Any]) -> bool:
    """Whether the latest call of `repair` left the tests passing, by the tools' shared state."""
    return bool(state.get(STATE_KEY, {}).get("is_complete"))


def _search(
    ctx: ToolContext, result: Repair, refused: list[Any], enough: float, deadline: float
) -> list[Fix]:
    """Run one search in the sandbox, and return the edits that passed, best first."""
    params, now = result.location.params, time.monotonic()
    available = deadline - now
    # One run of the suite for the search to start, and one to confirm its edit.
    confirming = 2 * params["suite_seconds"] + WRITING_SECONDS
    seconds = min(enough - now, max(available - confirming, available / 2))
    if not result.written:  # Even if locating took all the time.
        seconds = max(seconds, min(available / 2, MAX_SECONDS / 4))
    seconds = max(seconds, 0.1)
    ctx.progress("Trying small edits", seconds)
    params = params | {"seconds": seconds, "refused": refused}
    reports = drive(ctx, "search", params, max(seconds, min(seconds + GRACE_SECONDS, available)))
    tried = sum(report.get("tried", 0) for report in reports)
    result.tried += tried
    result.untried = max(0, sum(report.get("candidates", 0) for report in reports) - tried)
    found = [Fix(**report["fix"]) for report in reports if "fix" in report]
    fixes = in_order([fix for fix in found if not has_a_steadier_rival(fix, found)])
    passing = sum(not fix.is_partial for fix in fixes)
    cpu_seconds = sum(report.get("cpu_seconds", 0) for report in reports)
    seconds = time.monotonic() - now
    ctx.emit(
        "offline_search",
        tried=tried,
        passing=passing,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        edits=[dataclasses.asdict(fix) for fix in fixes[:MAX_RECORDED]],
    )
    return fixes


def _write_the_best(
    ctx: ToolContext, goal: RepairGoal, fixes: list[Fix], result: Repair, deadline: float
) -> RepairStep | None:
    """Write the best of the fixes that the project's tests confirm, if there is one."""
    # One that leaves tests failing has to be likely, or the next search would build on luck.
    worthy = [fix for fix in fixes if not fix.is_partial or fix.odds >= BELIEVABLE]
    for rank, fix in enumerate(worthy[:MAX_CONFIRMATIONS]):
        rivals = rivals_of(fix, worthy[rank:])
        doubt = doubt_about(fix, rivals, result.location.params["fits_the_request"])
        ctx.doubt(result.doubt or doubt)  # First, since the call may be ended at any point.
        if written := _write_if_it_helps(ctx, goal, fix, deadline - time.monotonic()):
            return RepairStep(written, rivals, doubt)
        ctx.doubt(result.doubt)
        if time.monotonic() >= deadline:
            result.unconfirmed = None if fix.is_partial else fix
            break
    return None


def _write_if_it_helps(ctx: ToolContext, goal: RepairGoal, fix: Fix, timeout: float) -> Fix | None:
    """Write the fix, and take it back unless the tests confirm it."""
    if timeout <= 0 and not fix.is_proven:
        return None
    if ctx.tests.is_test_file(fix.path) or not _replace(ctx, fix.path, fix.start, fix.old, fix.new):
        return None
    if fix.is_proven:
        return fix
    confirmed = None
    try:
        run = ctx.tests.run(timeout=timeout)
        if goal.is_met_by(run) or (fix.is_partial and goal.is_advanced_by(run)):
            confirmed = dataclasses.replace(fix, is_partial=not goal.is_met_by(run))
    finally:
        if not confirmed:
            _replace(ctx, fix.path, fix.start, fix.new, fix.old)
    return confirmed


def _take_back(ctx: ToolContext, memory: dict[str, list[Any]]) -> None:
    for path, start, old, new in reversed(memory["written"]):
        if not _replace(ctx, path, start, new, old):
            raise ToolError(f"next_best: {path} has changed since, so undo the edit yourself")
        memory["refused"].append([path, start, new])


def _replace(ctx: ToolContext, path: str, start: int, old: str, new: str) -> bool:
    text = ctx.sandbox.read_text(path)
    if not text.startswith(old, start):
        return False
    try:
        ctx.sandbox.write_text(path, text[:start] + new + text[start + len(old) :])
    except ToolError:  # The file's encoding may lack a character.
        return False
    return True
