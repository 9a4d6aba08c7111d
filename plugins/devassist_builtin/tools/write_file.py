"""The tool that writes a whole file."""

import contextlib

from devassist import ToolContext, tool
from devassist_sandbox import FileError

from ._file_writes import refuse_elision, write_and_report


@tool(scope="write")
def write_file(ctx: ToolContext, file_path: str, content: str) -> str:
    """Create a file, or replace all of one."""
    with contextlib.suppress(FileError):
        refuse_elision(ctx.sandbox.read_text(file_path), content)
    return write_and_report(ctx, file_path, content, f"Wrote {file_path}")
