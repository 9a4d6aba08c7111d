"""Running a command for a tool, and reporting on it to the model."""

from collections.abc import Sequence

from devassist import ToolContext


def run_and_report(ctx: ToolContext, command: str | Sequence[str]) -> str:
    """Run a command in the sandbox, and return its exit code and output as text."""
    result = ctx.sandbox.run(command, prefers_bash=True)
    if result.timed_out:
        raise TimeoutError(
            f"it timed out after {result.seconds:.0f} s and was killed. Look for an endless loop,"
            f" or run less. Its output:\n{result.output}"
        )
    return f"Exit code {result.exit_code}\n{result.output or '(no output)'}"
