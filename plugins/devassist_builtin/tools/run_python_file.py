"""The tool that runs a Python script in the sandbox."""

from devassist import ToolContext, ToolError, tool

from ._commands import run_and_report


@tool(scope="execute", for_files=["*.py"])
def run_python_file(ctx: ToolContext, file_path: str, args: list[str] | None = None) -> str:
    """Run a Python file of the project."""
    if not file_path.endswith(".py"):
        raise ToolError(f"file_path {file_path} is not a .py file; use run_command")
    ctx.sandbox.read_text(file_path)  # Refuses one that is missing, or outside the project.
    return run_and_report(ctx, ["python", "--", file_path, *(args or ())])
