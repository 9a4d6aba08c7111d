"""The tool that searches files for a text or a regular expression."""

import contextlib
import json
from importlib.resources import files
from typing import Annotated

from devassist import ToolContext, ToolError, tool
from devassist_sandbox import FileError


@tool(scope="read")
def search_code(
    ctx: ToolContext,
    pattern: Annotated[str, "Literal text, or a Perl-style regular expression"],
    path: str = ".",
) -> str:
    """Find matching lines in a file or under a folder. A few matches come with their context."""
    if not pattern:
        raise ToolError("pattern is empty; give the text to find")
    paths = ctx.sandbox.list_files(path)
    if not paths:
        raise ToolError(f"path {path} holds no file of the project's")
    script = files(__package__).joinpath("_search.py").read_text(encoding="utf-8")
    command = ["python", "-I", "-S", "-X", "utf8", "-W", "ignore", "-c", script]
    given = json.dumps([pattern.replace("\r\n", "\n"), paths, _notebooks(ctx, paths)])
    result = ctx.sandbox.run(command, stdin=given, timeout=30)
    if result.timed_out:
        raise ToolError("pattern took too long; make it simpler")
    return result.output.rstrip()


def _notebooks(ctx: ToolContext, paths: list[str]) -> dict[str, str]:
    """Each notebook as its cells, so that a match has the line that a read gives it."""
    texts = {}
    for path in paths:
        if path.endswith(".ipynb"):
            with contextlib.suppress(ToolError, FileError):  # Then its JSON is searched.
                texts[path] = ctx.sandbox.read_source(path)
    return texts
