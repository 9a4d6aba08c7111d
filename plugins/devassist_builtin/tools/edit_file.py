"""The tool that replaces one passage of a file."""

import re

from devassist import ToolContext, tool

from ._editing.edit import edited
from ._file_writes import write_and_report

JSON_TEXT = re.compile(r'"\s*:|\\[n"]|\A\s*".*",?\s*\Z')


@tool(scope="write")
def edit_file(ctx: ToolContext, file_path: str, old: str, new: str) -> str:
    """Replace the text `old`, which must occur exactly once in the file, with `new`."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    text = ctx.sandbox.read_source(file_path)
    if old not in text and JSON_TEXT.search(old):
        # What a notebook holds besides its cells, such as its kernel, is edited as JSON.
        stored = ctx.sandbox.read_text(file_path)
        text = stored if old in stored else text
    result = edited(file_path, text, old, new)
    done = f"Edited {file_path} at line {result.line}"
    return " ".join([write_and_report(ctx, file_path, result.text, done), *result.notes])
