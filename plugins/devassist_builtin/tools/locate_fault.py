from devassist import ToolContext, tool

from ..offline.suspect_text import describe_suspects
from ..offline.suspects import locate


@tool(scope="execute", commands=("fix", "run"))
def locate_fault(ctx: ToolContext) -> str:
    """Rank the lines most likely at fault, by which failing and passing Python tests run them,
    and show their source."""
    return describe_suspects(locate(ctx), ctx.sandbox.read_text)
