from devassist import ToolContext, tool

from .repair import repair
from .repair_text import describe_repair


@tool(scope="execute", commands=("fix", "run"))
def find_small_fix(ctx: ToolContext, next_best: bool = False) -> str:
    """Try many one-line edits (operators, constants, names, arguments, statements) at the suspect
    Python lines, for up to a minute. Writes the most plausible edit that passes the tests, or
    changes nothing. A passing edit may still be wrong, so review it; the result says if the
    evidence is weak. `next_best` undoes the last call's edit and looks for another."""
    return describe_repair(repair(ctx, next_best))
