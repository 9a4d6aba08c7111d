"""The SQL that SQLite and PostgreSQL share."""

import abc
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from typing import Any

from ..entries import Episode, Fact, from_json, storable, to_json
from ..words import words_of
from .base import FORMAT_VERSION, MOST_EPISODES, MOST_FACTS, StoreFault

Rows = list[tuple[Any, ...]]
SHARED_SCHEMA = (
    "CREATE TABLE format (version INTEGER NOT NULL)",
    f"INSERT INTO format VALUES ({FORMAT_VERSION})",
    """CREATE TABLE facts (project TEXT NOT NULL, id TEXT NOT NULL, time BIGINT NOT NULL,
        seen INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (project, id))""",
    "CREATE TABLE undone (project TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (project, mark))",
)
LATEST_FIRST = "ORDER BY time DESC, number DESC"


class SqlMemoryStore(abc.ABC):
    """The base of both stores. `base.Store` documents its public methods."""

    location: str
    project: str

    @abc.abstractmethod
    def _run(self, sql: str, *values: object) -> Rows:
        """Run a statement and return its rows. Each `?` stands for a value."""

    @abc.abstractmethod
    def _writing(self) -> AbstractContextManager[object]:
        """A transaction that no other writer runs beside."""

    @abc.abstractmethod
    def _erase_deleted(self) -> None:
        """Remove what deleted rows leave behind on disk."""

    def save(self, episode: Episode) -> None:
        with self._writing():
            self._run(
                "DELETE FROM episodes WHERE project = ? AND id = ?", self.project, episode.run
            )
            self._run(
                "INSERT INTO episodes (project, id, time, signature, words, body)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                self.project,
                episode.run,
                episode.time,
                " ".join(episode.signature),
                " ".join(words_of(episode.topic)),
                to_json(episode),
            )
            self._keep_latest("episodes", MOST_EPISODES)

    def episode(self, run: str) -> Episode | None:
        sql = "SELECT body FROM episodes WHERE project = ? AND id = ?"
        return next(iter(episodes_in(self._run(sql, self.project, storable(run)))), None)

    def episodes(self) -> list[Episode]:
        sql = f"SELECT body FROM episodes WHERE project = ? {LATEST_FIRST}"
        return episodes_in(self._run(sql, self.project))

    def sharing(self, signature: Collection[str]) -> list[Episode]:
        sql = f"SELECT number, signature FROM episodes WHERE project = ? {LATEST_FIRST}"
        rows, keys = self._run(sql, self.project), set(signature)
        return self._numbered([n for n, stored in rows if keys.intersection(str(stored).split())])

    def count(self, facts: Collection[Fact], time: int) -> None:
        with self._writing():
            for fact in facts:
                self._run(
                    "INSERT INTO facts VALUES (?, ?, ?, 1, ?) ON CONFLICT (project, id)"
                    " DO UPDATE SET seen = facts.seen + 1, time = excluded.time",
                    self.project,
                    fact.id,
                    time,
                    to_json(fact),
                )
            self._keep_latest("facts", MOST_FACTS)

    def facts(self) -> dict[Fact, int]:
        sql = "SELECT body, seen FROM facts WHERE project = ? ORDER BY time DESC, seen DESC, id"
        rows = [row for row in self._run(sql, self.project) if isinstance(row[1], int)]
        return {fact: seen for body, seen in rows if (fact := from_json(Fact, body))}

    def mark_undone(self, marks: Collection[str]) -> None:
        with self._writing():
            for mark in marks:
                sql = "INSERT INTO undone VALUES (?, ?) ON CONFLICT DO NOTHING"
                self._run(sql, self.project, mark)

    def undone(self) -> set[str]:
        rows = self._run("SELECT mark FROM undone WHERE project = ?", self.project)
        return {mark for (mark,) in rows if isinstance(mark, str)}

    def forget(self, ids: Collection[str] | None) -> None:
        with self._writing():
            self._delete("episodes", ids)
            self._delete("facts", ids)
        self._erase_deleted()

    def _delete(self, table: str, ids: Collection[str] | None) -> None:
        sql = f"DELETE FROM {table} WHERE project = ?"
        if ids is None:
            self._run(sql, self.project)
        for name in ids or ():
            self._run(f"{sql} AND id = ?", self.project, storable(name))

    def _keep_latest(self, table: str, most: int) -> None:
        self._run(
            f"DELETE FROM {table} WHERE project = ? AND id NOT IN"
            f" (SELECT id FROM {table} WHERE project = ? ORDER BY time DESC, id DESC LIMIT ?)",
            self.project,
            self.project,
            most,
        )

    def _numbered(self, numbers: list[int]) -> list[Episode]:
        """The episodes with these row numbers, in the order given."""
        if not numbers:
            return []
        sql = f"SELECT number, body FROM episodes WHERE number IN ({','.join('?' * len(numbers))})"
        bodies: dict[int, str] = dict(self._run(sql, *numbers))
        return episodes_in((bodies[number],) for number in numbers if number in bodies)

    def _check_version(self) -> None:
        versions = [version for (version,) in self._run("SELECT version FROM format")]
        if versions != [FORMAT_VERSION]:
            raise StoreFault(f"{self.location} was made by a newer DevAssist; upgrade")


def episodes_in(rows: Iterable[tuple[Any, ...]]) -> list[Episode]:
    """Parse rows of stored JSON into episodes, passing over damaged ones."""
    return [episode for (body,) in rows if (episode := from_json(Episode, body))]
