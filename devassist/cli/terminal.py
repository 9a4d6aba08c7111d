"""Writing to a terminal or a pipe, so that a model's or a project's text stays text."""

import re

from rich.console import Console
from rich.text import Text

# Escape sequences, carriage returns and direction marks could hide or rewrite what is shown.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
DIFF_STYLES = {
    "diff ": "bold",
    "+++": "bold",
    "---": "bold",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    line = " ".join(harmless(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def coloured_diff(patch: str) -> Text:
    lines = []
    for line in harmless(patch).removesuffix("\n").split("\n"):
        style = next((s for start, s in DIFF_STYLES.items() if line.startswith(start)), "")
        lines.append(Text(line, style))
    return Text("\n").join(lines)
