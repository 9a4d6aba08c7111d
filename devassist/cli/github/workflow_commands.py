"""Writing to the runner's log. It obeys some lines, so others' text is escaped or fenced off."""

import contextlib
import secrets
import sys
from collections.abc import Iterator

from ...util.text import clip, harmless

MAX_MESSAGE_CHARACTERS = 3000


def log(text: str) -> None:
    """Write a line to the log at once."""
    sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "replace"))
    sys.stdout.buffer.flush()


@contextlib.contextmanager
def commands_stopped() -> Iterator[None]:
    """Make the runner ignore workflow commands in whatever is logged inside the block."""
    token = secrets.token_hex(16)
    log(f"::stop-commands::{token}")
    try:
        yield
    finally:
        log(f"\n::{token}::")


def annotate(level: str, message: str, **properties: str | int) -> None:
    """Write an `error`, `warning` or `notice` annotation."""
    listed = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    log(f"::{level} {listed}::{_escaped(clip(message, MAX_MESSAGE_CHARACTERS))}")


def _escaped(text: str) -> str:
    return harmless(text).replace("%", "%25").replace("\n", "%0A")
