"""The tools `locate_fault` and `find_small_fix`. A language model can call them too."""

import functools

from devassist import ToolContext, ToolError, tool

from .repair import repair
from .repair_text import describe_repair
from .suspect_text import describe_suspects, recorded_excerpts
from .suspects import locate

RECORDED_KEY = "offline.recorded_revision"


@tool(scope="execute", commands=("fix", "run"), shares_breaker=False, for_files=["*.py"])
def locate_fault(ctx: ToolContext) -> str:
    """Rank the lines most likely at fault, by which failing and passing Python tests run them,
    and show their source."""
    location, read_text = locate(ctx), functools.cache(ctx.sandbox.read_text)
    if not location.suspects:
        raise ToolError(f"No suspects: {location.why_none}.")
    if ctx.state.get(RECORDED_KEY) != ctx.revision:
        ctx.emit("suspects", revision=ctx.revision, excerpts=recorded_excerpts(location, read_text))
        ctx.state[RECORDED_KEY] = ctx.revision
    return describe_suspects(location, read_text)


# What it finds depends on the clock.
@tool(
    scope="execute",
    commands=("fix", "run"),
    shares_breaker=False,
    is_reproducible=False,
    for_files=["*.py"],
)
def find_small_fix(ctx: ToolContext, next_best: bool = False) -> str:
    """Try many one-line edits (operators, constants, names, arguments, statements) at the suspect
    Python lines, for up to a minute. Writes the most plausible edit that passes the tests, or
    changes nothing. A passing edit may still be wrong, so review it; the result says if the
    evidence is weak. `next_best` undoes the last call's edit and looks for another."""
    return describe_repair(repair(ctx, next_best))
