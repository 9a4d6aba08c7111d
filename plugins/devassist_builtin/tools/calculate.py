"""The tool that does arithmetic."""

from typing import Annotated

from devassist import ToolContext, ToolError, tool

from ..arithmetic import NotArithmetic, evaluate


@tool(scope="control", commands=("ask", "run"))
def calculate(
    ctx: ToolContext, expression: Annotated[str, "Numbers, + - * / // % ** and brackets"]
) -> str:
    """Work out arithmetic, in decimal."""
    try:
        return evaluate(expression)
    except (NotArithmetic, ArithmeticError) as error:
        raise ToolError(f"expression {error}") from None
