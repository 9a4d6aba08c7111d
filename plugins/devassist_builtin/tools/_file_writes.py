"""The checks that the tools make before and after they write a file."""

import re

from devassist import ToolContext, ToolError

ELISION = re.compile(
    r"^\s*(#|//|/\*|<!--)[\s(\[]*(\.\.\.|…).*\b(rest|remain\w*|unchanged|existing|same|omitted)\b.*"
    r"|^\s*(#|//|/\*|<!--)[\s(\[]*(the )?(rest|remainder) of .*\b(unchanged|same|here|omitted)\b.*"
    r"|\[\.\.\. \d+ characters cut\]",  # As a read marks a long line.
    re.IGNORECASE | re.MULTILINE,
)


def refuse_elision(old: str, new: str) -> None:
    """Raise if the new text has a comment such as "... rest unchanged" in place of code.

    Models shorten a long file so, which would delete what the comment stands for.
    """
    if len(new) >= len(old):
        return
    for match in ELISION.finditer(new):
        if match[0].strip() not in old:
            raise ToolError(
                f"{match[0].strip()!r} stands for code that you left out, and that would be lost."
                " Nothing was written. Change just the lines you mean to, with edit_file."
            )


def write_and_report(ctx: ToolContext, path: str, text: str, done: str) -> str:
    """Write a file and return `done`, with a warning if it now has a syntax error."""
    ctx.sandbox.write_source(path, text)
    if error := ctx.syntax_error(path):
        # Python's own compiler is asked. Other languages have only a grammar, which may lag.
        has = "has" if path.endswith(".py") else "seems to have"
        return f"{done}, but it now {has} a syntax error at {error}"
    return f"{done}."
