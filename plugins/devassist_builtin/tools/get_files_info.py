"""The tool that lists a folder."""

from devassist import ToolContext, tool

MAX_ENTRIES = 300


@tool(scope="read")
def get_files_info(ctx: ToolContext, directory: str = ".") -> str:
    """List a folder. Paths are relative to the project, in every tool."""
    entries = ctx.sandbox.list_dir(directory)
    lines = [f"{e.name}/" if e.is_dir else f"{e.name} ({e.size} bytes)" for e in entries]
    if len(lines) > MAX_ENTRIES:
        lines[MAX_ENTRIES:] = [f"[{len(lines) - MAX_ENTRIES} more]"]
    return "\n".join(lines) or "The folder is empty."
