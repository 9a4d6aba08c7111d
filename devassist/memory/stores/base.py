"""What memory asks of a database."""

from collections.abc import Collection
from typing import Protocol

from ..entries import Episode, Fact

FORMAT_VERSION = 1
MOST_EPISODES = 500
MOST_FACTS = 300


class StoreFault(Exception):
    """The store cannot be used. The message says which, and why, and holds no password."""


class Store(Protocol):
    """One project's episodes and facts. Any method may raise `StoreFault`."""

    location: str
    project: str

    def save(self, episode: Episode) -> None:
        """Replaces the same run's. Beyond `MOST_EPISODES`, the oldest go."""

    def episode(self, run: str) -> Episode | None: ...

    def episodes(self) -> list[Episode]:
        """Latest first."""

    def sharing(self, signature: Collection[str]) -> list[Episode]:
        """Those with any of these keys, latest first."""

    def search(self, query: str, limit: int) -> list[Episode]:
        """Only those that bear on the query, best first."""

    def count(self, facts: Collection[Fact], time: int) -> None:
        """Each was seen once more. Beyond `MOST_FACTS`, those longest unseen go."""

    def facts(self) -> dict[Fact, int]:
        """With how often each was seen, latest first."""

    def mark_undone(self, marks: Collection[str]) -> None: ...

    def undone(self) -> set[str]: ...

    def forget(self, ids: Collection[str] | None) -> None:
        """Episodes and facts by id, or all; never a mark."""

    def close(self) -> None: ...
