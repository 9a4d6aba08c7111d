"""Bytes kept by their content, so that what many runs share is stored once."""

import contextlib
import hashlib
import sqlite3
import zlib
from collections.abc import Collection, Iterator

from ..util.storage import home, private_database

VERSION = 1
ROW_BYTES = 200  # Its digest twice, and its share of half-filled pages.
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS roots (run TEXT, digest TEXT, PRIMARY KEY (run, digest));
PRAGMA user_version = {VERSION};
COMMIT;
"""


class BlobError(Exception):
    """The store cannot be used, or lacks what was asked for."""


class Blobs:
    """The store, inside one transaction. A root is a blob that a run refers to."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def put(self, content: bytes) -> str:
        """Store the bytes if they are new, and return their digest."""
        digest = _digest(content)
        if not self._database.execute("SELECT 1 FROM blobs WHERE digest = ?", [digest]).fetchone():
            row = digest, zlib.compress(content, 1)
            self._database.execute("INSERT INTO blobs VALUES (?, ?)", row)
        return digest

    def get(self, digest: str) -> bytes:
        """The bytes with this digest. Raises `BlobError` if they are missing or damaged."""
        found = self._database.execute("SELECT packed FROM blobs WHERE digest = ?", [digest])
        for (packed,) in found:
            if _digest(content := zlib.decompress(packed)) == digest:
                return content
        raise BlobError("a part of it is missing or damaged")

    def add_root(self, run: str, digest: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO roots VALUES (?, ?)", (run, digest))

    def drop_roots_of_gone_runs(self) -> None:
        """Forget the roots of the runs whose folders were removed."""
        for (run,) in self._database.execute("SELECT DISTINCT run FROM roots").fetchall():
            if not (home() / "runs" / run).exists():
                self._database.execute("DELETE FROM roots WHERE run = ?", [run])

    def roots(self) -> list[str]:
        """The digests of all roots. The one that a run used last comes first."""
        query = "SELECT digest FROM roots GROUP BY digest ORDER BY max(rowid) DESC"
        return [digest for (digest,) in self._database.execute(query)]

    def sizes(self) -> dict[str, int]:
        """About what each blob takes in the file."""
        query = "SELECT digest, length(packed) + ? FROM blobs"
        return dict(self._database.execute(query, [ROW_BYTES]))

    def file_size(self) -> int:
        """The size of the database, in bytes."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._database.execute(query).fetchone()[0])

    def keep_only(self, digests: Collection[str]) -> None:
        """Delete every other blob, and the roots that were among them."""
        stored = self._database.execute("SELECT digest FROM blobs").fetchall()
        unused = (row for row in stored if row[0] not in digests)
        self._database.executemany("DELETE FROM blobs WHERE digest = ?", unused)
        self._database.execute("DELETE FROM roots WHERE digest NOT IN (SELECT digest FROM blobs)")


@contextlib.contextmanager
def opened_blobs(*, to_write: bool, timeout: float = 30) -> Iterator[Blobs]:
    """Open the store for one transaction.

    So a kill leaves no half, and pruning takes nothing that is in use.
    """
    path = home() / "snapshots.sqlite"
    try:
        with contextlib.closing(private_database(path, timeout)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise BlobError(f"{path} was made by a newer DevAssist")
            if not version:
                database.executescript(SCHEMA)
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("BEGIN IMMEDIATE" if to_write else "BEGIN")
            yield Blobs(database)
            database.execute("COMMIT")
    except (OSError, sqlite3.Error, zlib.error) as error:
        raise BlobError(f"{path}: {error}") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:40]
