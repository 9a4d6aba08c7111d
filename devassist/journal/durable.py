"""Files in a run's folder that must outlast a power cut."""

import os

from ..util.errors import EnvironmentProblem
from .run_record import RunRecord


def write_durably(record: RunRecord, name: str, content: bytes) -> None:
    """Write the file whole or not at all, private to the user, and wait for the disk."""
    partial = record.folder / f"{name}.partial"
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(record.folder / name)
    except OSError as error:
        message = f"Cannot record the run in {record.folder}: {error.strerror}."
        raise EnvironmentProblem(message, "cannot_record") from None
