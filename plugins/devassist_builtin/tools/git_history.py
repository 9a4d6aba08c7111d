"""The tool that gives git's log and blame."""

from devassist import ToolContext, tool


@tool(scope="read", for_files=[".git"], is_reproducible=False)
def git_history(
    ctx: ToolContext, path: str = ".", start_line: int | None = None, end_line: int | None = None
) -> str:
    """The git log of a file or folder or, given lines of a file, their blame. No diffs."""
    if start_line is None and end_line is None:
        return ctx.git_log(path)
    return ctx.git_blame(path, start_line or 1, end_line)
