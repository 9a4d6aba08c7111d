"""The tool that runs the project's tests."""

from typing import Annotated

from devassist import ToolContext, tool


@tool(scope="execute")
def run_tests(
    ctx: ToolContext,
    selection: Annotated[str, "A file, test id or name"] = "",
    command: Annotated[str, "Only if you are asked for the project's test command"] = "",
) -> str:
    """Run the project's tests, or some of them."""
    if command.strip():
        ctx.tests.propose(command.strip())
        if not selection:
            return f"That is now the test command. So far: {ctx.tests.baseline_so_far.describe()}"
    run = ctx.tests.run(selection)
    if selection and not run.results:
        return f"No test matches {selection!r}. Give a file, a test's id or its name."
    return run.describe()
