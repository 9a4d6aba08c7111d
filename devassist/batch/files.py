"""Writing a batch's files, so that a kill leaves the old one or the new one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..util.errors import EnvironmentProblem


@contextlib.contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Turn a failure to write the path into an `EnvironmentProblem`."""
    try:
        yield
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror}."
        raise EnvironmentProblem(cause, "cannot_record") from None


@contextlib.contextmanager
def replacing(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """Open a new file, which takes the path's place once the block has ended well."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path), partial.open("wb") as file:
        try:
            partial.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
