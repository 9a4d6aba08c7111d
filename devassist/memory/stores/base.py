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
        """Store an episode in place of the same run's. Beyond `MOST_EPISODES`, the oldest go."""

    def episode(self, run: str) -> Episode | None:
        """The episode of a run, if it left one."""

    def episodes(self) -> list[Episode]:
        """All episodes, latest first."""

    def sharing(self, signature: Collection[str]) -> list[Episode]:
        """The episodes with any of these failure keys, latest first."""

    def search(self, query: str, limit: int) -> list[Episode]:
        """The episodes that bear on the query, best first."""

    def count(self, facts: Collection[Fact], time: int) -> None:
        """Count each fact as seen once more. Beyond `MOST_FACTS`, those longest unseen go."""

    def facts(self) -> dict[Fact, int]:
        """All facts with how often each was seen, latest first."""

    def mark_undone(self, marks: Collection[str]) -> None:
        """Keep the marks of an undone change."""

    def undone(self) -> set[str]:
        """The marks of all undone changes."""

    def forget(self, ids: Collection[str] | None) -> None:
        """Delete episodes and facts by id, or all with None. Marks always stay."""

    def close(self) -> None: ...
