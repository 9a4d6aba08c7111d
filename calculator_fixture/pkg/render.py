def render(expression: str, result: float) -> str:
    """The expression and its result, in a box."""
    number = int(result) if result.is_integer() else result
    line = f"| {expression} = {number} |"
    border = "+" + "-" * (len(line) - 2) + "+"
    return "\n".join([border, line, border])
