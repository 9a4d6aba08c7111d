"""Where DevAssist keeps what it stores."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import platformdirs

LOCK_SECONDS = 0.3  # Long enough to outlast someone who only looks.


def home() -> Path:
    """The folder that holds runs, snapshots and memory."""
    chosen = os.environ.get("DEVASSIST_HOME")
    return Path(chosen).absolute() if chosen else platformdirs.user_state_path("devassist")


def private_database(path: Path, timeout: float) -> sqlite3.Connection:
    """Open an SQLite database that only this user may read, with no implicit transaction."""
    with contextlib.suppress(FileExistsError):  # Closing a handle would drop this process's locks.
        path.touch(mode=0o600, exist_ok=False)
    return sqlite3.connect(path, timeout, isolation_level=None, check_same_thread=False)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a file's lock. Raises `BlockingIOError` if another process does.

    SQLite's lock works everywhere, and ends with its holder.
    """
    with contextlib.ExitStack() as stack:
        try:
            lock = stack.enter_context(contextlib.closing(private_database(path, LOCK_SECONDS)))
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            is_held = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise (BlockingIOError if is_held else OSError)(0, str(error)) from None
        yield
