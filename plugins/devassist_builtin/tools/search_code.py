"""The tool that searches files by a regular expression."""

import json
import re
from typing import Annotated

from devassist import ToolContext, ToolError, tool

# In the sandbox, where a pattern that backtracks for ever can be stopped.
SEARCH = """\
import json, re, sys
pattern, paths = json.load(sys.stdin)
search, found = re.compile(pattern).search, 0
for path in paths:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = "" if "\\0" in file.read(8000) else file.seek(0) or file.read()
    except OSError:
        continue
    for number, line in enumerate(text.split("\\n") if text else (), 1):
        match = search(line)
        if match:
            found += 1
            if found > 100:
                print("[more than 100 matches; narrow the pattern or the path]")
                sys.exit()
            start = max(0, match.start() - 100)
            print("%s:%d: %s" % (path, number, line[start : start + 200]))
"""


@tool(scope="read")
def search_code(
    ctx: ToolContext, pattern: Annotated[str, "A Perl-style regular expression"], path: str = "."
) -> str:
    """Find matching lines in a file or under a folder."""
    try:
        re.compile(pattern)
    except re.error as error:
        raise ToolError(f"pattern is not a regular expression: {error}. Escape it.") from None
    paths = ctx.sandbox.list_files(path)
    if not paths:
        raise ToolError(f"path {path} holds no file of the project's")
    command = ["python", "-I", "-S", "-X", "utf8", "-c", SEARCH]
    result = ctx.sandbox.run(command, stdin=json.dumps([pattern, paths]), timeout=30)
    if result.timed_out:
        raise ToolError("pattern took too long; make it simpler")
    return result.output.rstrip() or "No matches."
