"""A team's store: PostgreSQL, searched by words and, through pgvector, by meaning."""

import contextlib
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ...util.text import one_line
from ..entries import Episode, from_json, storable
from ..words import enough_of, terms_of
from .base import StoreFault
from .embedder import Embedder
from .tables import LATEST_FIRST, SHARED_SCHEMA, Rows, SqlMemoryStore

TIMEOUTS = {"connect_timeout": "3", "tcp_user_timeout": "10000"}
FARTHEST = 0.65
"""The cosine distance beyond which an episode is about something else."""
EMBEDDED_AT_ONCE = 64
REQUEST_WEIGHT = 2
SCHEMA = (
    *SHARED_SCHEMA,
    # A project has few enough episodes to compare them all, so `meaning` needs no index or size.
    """CREATE TABLE episodes (number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        project TEXT NOT NULL, id TEXT NOT NULL, time BIGINT NOT NULL, signature TEXT NOT NULL,
        words TEXT NOT NULL, body TEXT NOT NULL,
        stems tsvector GENERATED ALWAYS AS (to_tsvector('english', words)) STORED,
        embedder TEXT, meaning vector, UNIQUE (project, id))""",
)


class PostgresMemoryStore(SqlMemoryStore):
    """One project's episodes and facts in the team's database."""

    def __init__(self, url: str, project: str, embedder: Callable[[], Embedder | None]) -> None:
        """Connect, and create the tables if need be.

        `embedder` is called only for a search, since a model is slow to load.
        """
        self.project, self._embedder = storable(project), embedder
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # Its message would quote the password.
            raise StoreFault("memory.postgres.url is not a PostgreSQL address") from None
        # An unescaped @ or / in a password spills it into the parts that messages name.
        if any("@" in str(given.get(part, "")) for part in ("host", "port", "dbname")):
            raise StoreFault("memory.postgres.url: in a password, write @ as %40 and / as %2F")
        self.location = f"PostgreSQL at {given.get('host', 'localhost')}/{given.get('dbname', '')}"
        self._password = str(given.get("password", ""))
        defaults = {name: value for name, value in TIMEOUTS.items() if name not in given}
        with self._faults():
            address = make_conninfo(url, client_encoding="utf8", **defaults)
            self._connection = psycopg.connect(address, autocommit=True, prepare_threshold=None)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def search(self, query: str, limit: int) -> list[Episode]:
        """Find episodes by meaning and by words, and fuse the two by reciprocal rank."""
        scores: dict[int, float] = defaultdict(float)
        for ranking in (self._by_meaning(query, limit), self._by_words(query, limit)):
            for place, (number,) in enumerate(ranking):
                scores[number] += 1 / (60 + place)
        return self._numbered(sorted(scores, key=lambda number: -scores[number])[:limit])

    def close(self) -> None:
        self._connection.close()

    def _by_words(self, query: str, limit: int) -> Rows:
        terms = terms_of(query)
        return self._run(
            "SELECT number FROM episodes, unnest(?::text[]) AS term"
            " WHERE project = ? AND stems @@ plainto_tsquery('english', term)"
            " GROUP BY number HAVING count(*) >= ? ORDER BY count(*) DESC, number DESC LIMIT ?",
            terms,
            self.project,
            enough_of(terms),
            limit,
        )

    def _by_meaning(self, query: str, limit: int) -> Rows:
        has_any = self._run("SELECT 1 FROM episodes WHERE project = ? LIMIT 1", self.project)
        if not (has_any and terms_of(query) and (embedder := self._embedder())):
            return []
        self._embed_new_episodes(embedder)
        # Materialised first, since another model's vectors may be of another size.
        return self._run(
            "WITH near AS MATERIALIZED (SELECT number, meaning <=> ?::vector AS distance"
            " FROM episodes WHERE project = ? AND embedder = ?)"
            " SELECT number FROM near WHERE distance < ? ORDER BY distance LIMIT ?",
            json.dumps(embedder.embed(storable(query))),
            self.project,
            embedder.id,
            FARTHEST,
            limit,
        )

    def _embed_new_episodes(self, embedder: Embedder) -> None:
        """Give a vector to the episodes that lack one from this model.

        This is not done on saving, so that a run which searches nothing never loads the model.
        """
        for number, body in self._run(
            "SELECT number, body FROM episodes WHERE project = ? AND embedder IS DISTINCT FROM ?"
            f" {LATEST_FIRST} LIMIT ?",
            self.project,
            embedder.id,
            EMBEDDED_AT_ONCE,
        ):
            if episode := from_json(Episode, body):
                vector = json.dumps(_meaning_of(episode, embedder))
                sql = "UPDATE episodes SET embedder = ?, meaning = ?::vector WHERE number = ?"
                self._run(sql, embedder.id, vector, number)

    def _prepare(self) -> None:
        self._run("SET statement_timeout = '10s'; SET search_path = devassist, public, extensions")
        if not self._has_tables():
            with self._locked("schema"):
                if not self._has_tables():
                    self._create_tables()
        self._check_version()

    def _has_tables(self) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'devassist' AND tablename = 'format'"
        return bool(self._run(sql))

    def _create_tables(self) -> None:
        # Asked first: IF NOT EXISTS wants the right to create even what an administrator has made.
        if not self._run("SELECT 1 FROM pg_namespace WHERE nspname = 'devassist'"):
            self._run("CREATE SCHEMA devassist")
        self._run("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        for statement in SCHEMA:
            self._run(statement.replace("CREATE TABLE ", "CREATE TABLE devassist."))

    def _run(self, sql: str, *values: object) -> Rows:
        with self._faults():
            cursor = self._connection.execute(sql.replace("?", "%s"), values or None)
            return cursor.fetchall() if cursor.description else []

    def _writing(self) -> contextlib.AbstractContextManager[None]:
        return self._locked(f"project {self.project}")

    @contextlib.contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        with self._faults(), self._connection.transaction():
            self._run("SELECT pg_advisory_xact_lock(hashtext(?))", f"devassist {name}")
            yield

    def _erase_deleted(self) -> None:
        self._run("VACUUM episodes, facts")

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            said = str(error).replace(self._password, "***") if self._password else str(error)
            raise StoreFault(f"{self.location}: {one_line(said, 300)}") from None


def _meaning_of(episode: Episode, embedder: Embedder) -> list[float]:
    """An episode's vector.

    The request is weighed apart, or test ids and stock phrases would drown it.
    """
    whole = embedder.embed(storable(episode.topic))
    if not episode.request:
        return whole
    request = embedder.embed(storable(episode.request))
    scale = REQUEST_WEIGHT * math.hypot(*whole) / math.hypot(*request)
    return [part + scale * asked for part, asked in zip(whole, request, strict=True)]
