from typing import Annotated

from devassist import ToolContext, tool


@tool(scope="execute")
def run_tests(ctx: ToolContext, selection: Annotated[str, "A file, test id or name"] = "") -> str:
    """Run the project's tests, or some of them."""
    run = ctx.tests.run(selection)
    if selection and not run.results:
        return f"No test matches {selection!r}. Give a file, a test's id or its name."
    return run.describe()
