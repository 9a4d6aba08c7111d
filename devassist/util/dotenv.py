"""Reading a `.env` file."""

import os
from pathlib import Path


def dotenv_in(folder: Path, name: str = ".env") -> dict[str, str]:
    """The variables that the file sets; none if it is missing or unreadable."""
    if not (os.path.isfile(folder / name) and os.access(folder / name, os.R_OK)):
        return {}
    from dotenv.parser import parse_stream

    # The parser alone: it neither logs nor expands ${OTHER} from our own environment.
    with (folder / name).open(encoding="utf-8-sig", errors="replace") as stream:
        return {b.key: b.value.strip() for b in parse_stream(stream) if b.key and b.value}
