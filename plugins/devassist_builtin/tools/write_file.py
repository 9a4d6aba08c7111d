"""The tool that writes a whole file."""

import contextlib

from devassist import ToolContext, tool
from devassist_sandbox import FileError

from ._editing.line_numbers import LEFT_OUT, whole_file
from ._file_writes import refuse_elision, write_and_report


@tool(scope="write")
def write_file(ctx: ToolContext, file_path: str, content: str) -> str:
    """Create a file, or replace all of one."""
    original = ""
    with contextlib.suppress(FileError):
        original = ctx.sandbox.read_source(file_path)
    text = whole_file(file_path, content, original)
    refuse_elision(original, text)
    report = write_and_report(ctx, file_path, text, f"Wrote {file_path}")
    return report if text == content else f"{report} {LEFT_OUT}"
