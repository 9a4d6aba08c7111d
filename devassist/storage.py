"""Where DevAssist keeps what it stores."""

import contextlib
import os
import sqlite3
from pathlib import Path

import platformdirs


def home() -> Path:
    chosen = os.environ.get("DEVASSIST_HOME")
    return Path(chosen).absolute() if chosen else platformdirs.user_state_path("devassist")


def private_database(path: Path, timeout: float) -> sqlite3.Connection:
    with contextlib.suppress(FileExistsError):  # Closing a handle would drop this process's locks.
        path.touch(mode=0o600, exist_ok=False)
    return sqlite3.connect(path, timeout, isolation_level=None, check_same_thread=False)
