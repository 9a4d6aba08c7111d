import functools

from devassist import ToolContext, tool
from devassist_repair.suspect_text import describe_suspects, recorded_excerpts
from devassist_repair.suspects import locate

RECORDED_KEY = "offline.recorded_revision"


@tool(scope="execute", commands=("fix", "run"))
def locate_fault(ctx: ToolContext) -> str:
    """Rank the lines most likely at fault, by which failing and passing Python tests run them,
    and show their source."""
    location, read_text = locate(ctx), functools.cache(ctx.sandbox.read_text)
    if location.suspects and ctx.state.get(RECORDED_KEY) != ctx.revision:
        ctx.emit("suspects", revision=ctx.revision, excerpts=recorded_excerpts(location, read_text))
        ctx.state[RECORDED_KEY] = ctx.revision
    return describe_suspects(location, read_text)
