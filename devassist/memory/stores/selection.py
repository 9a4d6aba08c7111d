"""Choosing and opening a project's stores."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...project.scan import repository_root
from ...settings.schema import Settings
from ...util.extras import needs
from ..identity import shared_name
from .base import Store, StoreFault
from .embedder import DEFAULT_MODEL, Embedder, load_embedder
from .sqlite import SqliteMemoryStore, database_path

Warn = Callable[[str], None]


class Stores(NamedTuple):
    """A project's open stores: the user's own, and the one that holds episodes and facts."""

    local: SqliteMemoryStore
    lasting: Store
    """For episodes and facts: the team's if there is one, else `local`."""

    def undone(self) -> set[str]:
        """The undo marks of both stores.

        A mark made while the team's store was out of reach gets there now.
        """
        own, shared = self.local.undone(), self.lasting.undone()
        if own - shared:
            self.lasting.mark_undone(own - shared)
        return own | shared


def local_store(project: Path | str) -> contextlib.closing[SqliteMemoryStore]:
    """Open the user's own store, for a `with` block."""
    return contextlib.closing(SqliteMemoryStore(database_path(), str(project)))


@contextlib.contextmanager
def open_stores(project: Path, settings: Settings, warn: Warn) -> Iterator[Stores]:
    """Open a project's stores for one step.

    No connection then has to outlast a model's turns or cross threads.
    """
    with local_store(project) as local:
        if team := _team_store(project, settings.memory.get("postgres"), warn):
            with contextlib.closing(team):
                yield Stores(local, team)
        else:
            yield Stores(local, local)


def _team_store(project: Path, table: dict[str, str] | None, warn: Warn) -> Store | None:
    if not table:
        return None
    if not (name := table.get("project") or shared_name(project, repository_root(project))):
        return None
    try:
        from .postgres import PostgresMemoryStore
    except ImportError:
        raise StoreFault(f"PostgreSQL {needs('postgres')}") from None

    def embedder() -> Embedder | None:
        model = table.get("embedding_model", DEFAULT_MODEL)
        try:
            return None if model.lower() == "none" else load_embedder(model)
        except StoreFault as fault:
            warn(f"Memory is searched by words alone: {fault}")
            return None

    return PostgresMemoryStore(table["url"], name, embedder)
