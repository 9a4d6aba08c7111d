"""Writing to a terminal or a pipe, so that a model's or a project's text stays text."""

import os
import sys

from rich.console import Console
from rich.text import Text

from ..util.errors import UsageError
from ..util.text import harmless

DIFF_STYLES = {
    "diff ": "bold",
    "+++": "bold",
    "---": "bold",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}


def console(*, stderr: bool = False) -> Console:
    """A Rich console that reads no markup or emoji codes in what it prints."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def coloured_diff(patch: str) -> Text:
    """A diff in colour, with its control characters escaped."""
    lines = []
    for line in harmless(patch).removesuffix("\n").split("\n"):
        style = next((s for start, s in DIFF_STYLES.items() if line.startswith(start)), "")
        lines.append(Text(line, style))
    return Text("\n").join(lines)


def warn(message: str) -> None:
    """Print a warning on stderr."""
    console(stderr=True).print(Text.assemble(("warning  ", "yellow"), harmless(message)))


def write_stdout(content: str | bytes) -> None:
    """Write a command's whole answer. Raises `UsageError` if a pipe is closed or a disk full."""
    try:
        if isinstance(content, bytes):
            sys.stdout.buffer.write(content)
        else:
            sys.stdout.write(content)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit fails again.
        raise UsageError(f"cannot write the output: {error.strerror}") from None
