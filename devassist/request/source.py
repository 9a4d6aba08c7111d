"""Reading a request from a file or from stdin."""

import os
from collections.abc import Callable

from ..util.errors import UsageError

STDIN = "-"
MAX_BYTES = 20 * 1024**2
TOO_LARGE = f"is over {MAX_BYTES // 1024**2} MB; give the part that shows the failure"
SNIFFED_BYTES = 8000  # As git does, to tell a binary file.
MOST_UNREADABLE = 0.1


def name_of(file: str | os.PathLike[str]) -> str:
    """What an error calls the source."""
    return "the request on stdin" if file == STDIN else f"--request-file {file}"


def read_request(file: str | os.PathLike[str], warn: Callable[[str], None]) -> str:
    """The text of a file, or of stdin for `-`. A log may hold a few bytes that are not UTF-8."""
    is_stdin = file == STDIN
    name = name_of(file)
    try:
        with open(
            0 if is_stdin else os.path.expanduser(file), "rb", closefd=not is_stdin
        ) as source:
            data = source.read(MAX_BYTES + 1)  # No more, since a pipe may never end.
    except OSError as error:
        raise UsageError(f"{name}: {str(error.strerror).lower()}") from None
    except (TypeError, ValueError):
        raise UsageError(f"--request-file takes a path, not {file!r}") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} {TOO_LARGE}")
    text = data.decode("utf-8-sig", "replace")
    unreadable = text.count("\ufffd") - data.count("\ufffd".encode())
    if b"\0" in data[:SNIFFED_BYTES] or unreadable > MOST_UNREADABLE * len(text):
        raise UsageError(f"{name} is not text; unpack it, or save it as UTF-8")
    if unreadable:
        warn("The request holds bytes that are not UTF-8. The model is sent a mark for each.")
    return text
