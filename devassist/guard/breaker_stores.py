"""Breaker state that processes share, and what happens while its store is down."""

import contextlib
import json
import math
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..util.errors import UsageError
from ..util.extras import needs
from ..util.storage import home, private_database
from .breaker import BreakerState, BreakerStore, MemoryStore

Change = Callable[[BreakerState], BreakerState]

VERSION = 1
WAIT_SECONDS = 1
RETRY_SECONDS = 10
CHOICES = "memory, sqlite, sqlite:PATH or a redis:// address"


def breaker_store_at(address: str) -> BreakerStore:
    """The store that an address names. Nothing is opened until it is used.

    No message quotes the address, since it may hold a password.
    """
    kind, _, rest = address.strip().partition(":")
    match kind.lower():
        case "memory" if not rest:
            return MemoryStore()
        case "sqlite":
            path = os.path.expanduser(rest.strip().removeprefix("//"))
            return SqliteStore(Path(path).absolute() if path else home() / "breakers.sqlite")
        case "redis" | "rediss" | "unix":
            return RedisStore(f"{kind.lower()}:{rest}")
    raise UsageError(f"breaker_store must be {CHOICES}")


class SqliteStore:
    """A `BreakerStore` in a SQLite file, for the processes of one machine."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def update(self, name: str, change: Change) -> BreakerState:
        """Change a state, on a new connection, so that threads and forks need no care."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(private_database(self._path, WAIT_SECONDS)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS breakers (name TEXT PRIMARY KEY, state)")
            if change(state := self._read(database, name)) == state:
                return state
            database.execute("BEGIN IMMEDIATE")
            state = change(self._read(database, name))
            database.execute("REPLACE INTO breakers VALUES (?, ?)", (name, _encoded(state)))
            database.execute("COMMIT")
            return state

    def _read(self, database: sqlite3.Connection, name: str) -> BreakerState:
        row = database.execute("SELECT state FROM breakers WHERE name = ?", [name]).fetchone()
        return _decoded(row and row[0])


class RedisStore:
    """A `BreakerStore` in Redis, for several machines."""

    def __init__(self, url: str) -> None:
        try:
            from redis import Redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry
        except ImportError:
            raise UsageError(f"breaker_store: Redis {needs('redis')}") from None
        waits = {"socket_timeout": WAIT_SECONDS, "socket_connect_timeout": WAIT_SECONDS}
        try:
            self._redis = Redis.from_url(url, retry=Retry(NoBackoff(), 0), **waits)
        except ValueError:
            raise UsageError("breaker_store: write redis://HOST:PORT/DATABASE") from None

    def update(self, name: str, change: Change) -> BreakerState:
        """Change a state, in a transaction unless it stays the same."""
        key = f"devassist:breaker:{name}"
        if change(state := _decoded(self._redis.get(key))) == state:
            return state

        def swap(pipeline: Any) -> None:
            nonlocal state
            state = change(_decoded(pipeline.get(key)))
            pipeline.multi()
            pipeline.set(key, _encoded(state))

        self._redis.transaction(swap, key)
        return state


class FallbackStore:
    """A wrapper for any store, with a local copy that takes over while the store fails."""

    def __init__(
        self,
        store: BreakerStore,
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._warn, self._clock = store, warn, clock
        self._local = MemoryStore()
        self._next_try, self._cause = -math.inf, ""

    def update(self, name: str, change: Change) -> BreakerState:
        """Change a state in the store or, with a warning, in the local copy."""
        if self._clock() >= self._next_try:
            try:
                state = self._store.update(name, change)
            except Exception as error:
                self._next_try = self._clock() + RETRY_SECONDS
                self._cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
            else:
                return self._local.update(name, lambda _: state)
        self._warn(f"The breaker store is down, so state is local for now ({self._cause}).")
        return self._local.update(name, change)


def _encoded(state: BreakerState) -> str:
    return json.dumps({"version": VERSION, **vars(state)})


def _decoded(text: Any) -> BreakerState:
    """Parse a stored state. A damaged one is a closed breaker, which a failure overwrites."""
    try:
        fields = json.loads(text or "{}")
        version = int(fields.pop("version", VERSION))
        if version <= VERSION and all(v is None or math.isfinite(v) for v in fields.values()):
            state = BreakerState(**fields)
            return state if state.failures >= 0 and state.successes >= 0 else BreakerState()
    except (ValueError, TypeError, AttributeError):
        return BreakerState()
    if version > VERSION:
        raise ValueError("its state was written by a newer DevAssist")
    return BreakerState()
