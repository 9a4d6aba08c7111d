"""Asking the sandbox which lines are suspect."""

from dataclasses import dataclass, field
from typing import Any

from devassist import ToolContext

from .drivers import drive
from .goal import COMMAND, RepairGoal, is_partial

MAX_SECONDS = 30.0
STATE_KEY = "offline.location"


@dataclass(frozen=True)
class Suspect:
    """A line that may be at fault."""

    path: str
    line: int
    name: str
    """Of the function, class or constant that holds the line."""
    first: int
    last: int
    """The lines of what `name` names."""
    score: float
    """Its square is the odds that this is the culprit, against the first suspect's."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line} in {self.name}"


@dataclass(frozen=True)
class Location:
    """The outcome of locating a fault: the suspects, best first, or why there are none."""

    suspects: list[Suspect] = field(default_factory=list)
    why_none: str = ""
    goal: RepairGoal | None = None
    params: dict[str, Any] = field(default_factory=dict)
    """All that the search needs to know, as its driver takes it."""


def locate(ctx: ToolContext) -> Location:
    """Rank the suspect lines. The ranking is kept until the patch changes."""
    location: Location
    revision, location = ctx.state.get(STATE_KEY, (None, Location()))
    if revision != ctx.revision:
        location = _locate_afresh(ctx)
        ctx.state[STATE_KEY] = (ctx.revision, location)
    return location


def _locate_afresh(ctx: ToolContext) -> Location:
    if ctx.tests.baseline_so_far.runner not in ("pytest", "unittest"):
        return Location(why_none="only tests run by pytest or unittest can be traced")
    goal = RepairGoal.of(ctx)
    if not goal.failures:
        is_gated = COMMAND in goal.run.with_outcome("failed")
        why_none = "the test command fails, but none of its tests" if is_gated else "no test fails"
        return Location(why_none=why_none)
    modules = [p for p in ctx.sandbox.list_files() if p.endswith(".py") and p[:3] != "../"]
    seconds = min(MAX_SECONDS, ctx.timeout / 2)
    sources = [path for path in modules if not ctx.tests.is_test_file(path)]
    earlier = {path: text for path, text in ctx.earlier_texts().items() if path in sources}
    params = goal.as_params() | {"sources": sources, "request": ctx.request, "earlier": earlier}
    only = {failure.file for failure in goal.failures} if is_partial(goal.run) else None
    reports = drive(ctx, "locate", params | {"seconds": seconds * 0.7}, seconds, only)
    if not reports:
        return Location(why_none=f"the failing tests could not be traced in {seconds:.0f} s")
    findings = max(reports, key=lambda report: len(report["suspects"]))
    suspects = [_as_suspect(suspect) for suspect in findings["suspects"]]
    why_none = "" if suspects else "the failing tests run no project code in their own process"
    return Location(suspects, why_none, goal, params | findings)


def _as_suspect(found: dict[str, Any]) -> Suspect:
    """A suspect from the driver's report. A table is shown at the entry that failing tests use."""
    line = next(iter(found.get("entries", ())), found["line"])
    return Suspect(found["path"], line, *(found[k] for k in ("name", "first", "last", "score")))
