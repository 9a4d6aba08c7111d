"""The user's own store: one SQLite file for all projects, searched with FTS5."""

import contextlib
import sqlite3
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from ...util.storage import home
from ..entries import Episode, Working, from_json, storable, to_json
from ..words import enough_of, terms_of
from .base import StoreFault
from .tables import SHARED_SCHEMA, Rows, SqlMemoryStore

WAIT_SECONDS = 5.0
MOST_ROWS = {"episodes": 2000, "facts": 5000, "working": 200}
"""Over all projects, so that those deleted long ago do not fill the file."""
SCHEMA = (
    *SHARED_SCHEMA,
    """CREATE TABLE episodes (number INTEGER PRIMARY KEY, project TEXT NOT NULL, id TEXT NOT NULL,
        time BIGINT NOT NULL, signature TEXT NOT NULL, words TEXT NOT NULL, body TEXT NOT NULL,
        UNIQUE (project, id))""",
    """CREATE TABLE working (id TEXT PRIMARY KEY, project TEXT NOT NULL, time BIGINT NOT NULL,
        body TEXT NOT NULL)""",
    """CREATE VIRTUAL TABLE search USING fts5(words, content=episodes, content_rowid=number,
        tokenize='porter unicode61')""",
    """CREATE TRIGGER indexed AFTER INSERT ON episodes BEGIN
        INSERT INTO search (rowid, words) VALUES (new.number, new.words); END""",
    """CREATE TRIGGER unindexed AFTER DELETE ON episodes BEGIN
        INSERT INTO search (search, rowid, words) VALUES ('delete', old.number, old.words); END""",
)


def database_path() -> Path:
    """The file that holds the user's memory of all projects."""
    return home() / "memory" / "memory.db"


class SqliteMemoryStore(SqlMemoryStore):
    """One project's part of the user's database.

    It also holds working memory, which is never shared.
    """

    def __init__(self, path: Path, project: str) -> None:
        self.location, self.project = str(path), storable(project)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise self._fault(error) from None
        self._connection.text_factory = _text_or_none
        try:
            self._prepare(path)
        except BaseException:
            self.close()
            raise

    def search(self, query: str, limit: int) -> list[Episode]:
        """Find the episodes that share enough words with the query, those with most first."""
        terms = terms_of(query)
        shared: Counter[int] = Counter()
        ranks: dict[int, float] = defaultdict(float)
        for term in terms:
            for number, rank in self._run(
                "SELECT number, rank FROM search CROSS JOIN episodes ON number = search.rowid"
                " WHERE search MATCH ? AND project = ?",
                f'"{term}"',
                self.project,
            ):
                shared[number] += 1
                ranks[number] += rank
        found = [number for number in shared if shared[number] >= enough_of(terms)]
        return self._numbered(sorted(found, key=lambda n: (-shared[n], ranks[n], -n))[:limit])

    def save_working(self, run: str, working: Working) -> None:
        """Store a run's working memory, in place of what it had."""
        with self._writing():
            values = run, self.project, int(time.time()), to_json(working)
            self._run("INSERT OR REPLACE INTO working VALUES (?, ?, ?, ?)", *values)

    def working(self) -> dict[str, Working]:
        """Each run's working memory, by its id, latest first."""
        sql = "SELECT id, body FROM working WHERE project = ? ORDER BY rowid DESC"
        rows = [row for row in self._run(sql, self.project) if isinstance(row[0], str)]
        return {run: working for run, body in rows if (working := from_json(Working, body))}

    def drop_working(self, runs: Collection[str]) -> None:
        """Delete these runs' working memory, whichever project they were on."""
        with self._writing():
            for run in runs:
                self._run("DELETE FROM working WHERE id = ?", storable(run))

    def forget(self, ids: Collection[str] | None) -> None:
        """Delete working memory by id too, besides episodes and facts."""
        with self._writing():
            self._delete("working", ids)
        super().forget(ids)

    def close(self) -> None:
        self._connection.close()

    def _prepare(self, path: Path) -> None:
        try:
            # Before the first write: the log and its index take their mode from this file.
            if stat.S_IMODE(path.stat().st_mode) & 0o077:
                path.chmod(0o600)
        except OSError as error:
            raise self._fault(error) from None
        self._run("PRAGMA synchronous = NORMAL")
        if not self._has_tables():
            self._use_wal()
            with self._transaction():
                if not self._has_tables():  # Another process may have made them meanwhile.
                    for statement in SCHEMA:
                        self._run(statement)
        self._check_version()

    def _has_tables(self) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = 'format'"))

    def _use_wal(self) -> None:
        """Switch to write-ahead logging, trying again while the file is busy.

        SQLite does not wait for the lock that this takes, as it does for the others.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self._fault(error) from None
                time.sleep(0.01)

    def _run(self, sql: str, *values: object) -> Rows:
        try:
            return self._connection.execute(sql, values).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise self._fault(error) from None

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        try:
            yield
            self._run("COMMIT")
        finally:
            self._connection.rollback()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._transaction():
            yield
            for table, most in MOST_ROWS.items():
                if self._run(f"SELECT count(*) FROM {table}")[0][0] > most:
                    latest = f"SELECT rowid FROM {table} ORDER BY time DESC, rowid DESC LIMIT ?"
                    self._run(f"DELETE FROM {table} WHERE rowid NOT IN ({latest})", most)

    def _erase_deleted(self) -> None:
        """Rewrite the file, since deleted text lingers in the index, free pages and the log."""
        self._run("INSERT INTO search (search) VALUES ('rebuild')")
        self._run("VACUUM")
        if self._run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise StoreFault(f"{self.location} is being read, so its log keeps the text; try again")

    def _fault(self, error: Exception) -> StoreFault:
        code, advice = _code_of(error), "delete its folder to start afresh"
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return StoreFault(f"{self.location} is damaged; {advice}")
        if code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):  # Such as a lost column.
            return StoreFault(f"{self.location} may be damaged ({error}); {advice}")
        return StoreFault(f"{self.location}: {getattr(error, 'strerror', None) or error}")


def _code_of(error: Exception) -> int:
    if isinstance(error, UnicodeDecodeError):  # SQLite's message quoted a damaged schema.
        return sqlite3.SQLITE_CORRUPT
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _text_or_none(raw: bytes) -> str | None:
    """Decode a stored text, so that a damaged value costs its row and not the query."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return None
