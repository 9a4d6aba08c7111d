"""The tool that replaces one passage of a file."""

import difflib
import heapq

from devassist import ToolContext, ToolError, tool

from ._file_writes import refuse_elision, write_and_report


@tool(scope="write")
def edit_file(ctx: ToolContext, file_path: str, old: str, new: str) -> str:
    """Replace the text `old`, which must occur exactly once in the file, with `new`."""
    text = ctx.sandbox.read_text(file_path)
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old or old == new:
        raise ToolError("old must be text from the file, and new must differ from it")
    start = text.find(old)
    if start < 0:
        raise ToolError(f"old occurs 0 times in {file_path}. {_nearest(text, old)}")
    line = text.count("\n", 0, start) + 1
    if text.find(old, start + 1) >= 0:
        raise ToolError(
            f"old occurs {max(2, text.count(old))} times in {file_path}, first at line {line}."
            " Add the lines around the one you mean."
        )
    refuse_elision(old, new)
    edited = text.replace(old, new)
    return write_and_report(ctx, file_path, edited, f"Edited {file_path} at line {line}")


def _nearest(text: str, old: str) -> str:
    """Show the passage most like `old`, so that the model can correct its edit."""
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    # Whole passages are compared only around the lines most like the longest one sought.
    anchor = max(range(len(wanted)), key=lambda number: len(wanted[number].strip()))
    words = set(wanted[anchor].split())
    squeezed = "".join(wanted[anchor].split())
    likeliest = heapq.nlargest(
        30,
        range(len(lines)),
        key=lambda n: (squeezed in "".join(lines[n].split()), len(words & set(lines[n].split()))),
    )

    def passage(start: int) -> str:
        return "\n".join(lines[start : start + len(wanted)])[:3000]

    start = max(
        (max(0, number - anchor) for number in likeliest),
        key=lambda n: difflib.SequenceMatcher(None, passage(n).strip(), old.strip()[:3000]).ratio(),
    )
    hint = ""
    if "".join(old.split()) in "".join(passage(start).split()):
        indent = "tabs" if "\t" in passage(start) else "spaces"
        hint = f" It differs only in whitespace; the file uses {indent} there."
    return f"The nearest text starts at line {start + 1}.{hint}\n{passage(start)}"
