"""What episodes teach about a project as a whole."""

from itertools import combinations

from .entries import Episode, Fact
from .stores.base import Store

MOST_FILES = 6
"""A change that is wider says little about any two of its files."""


def remember(episode: Episode, store: Store) -> None:
    """Save an episode, and count the facts that it teaches.

    A run that is resumed, or applied later, counts each fact once.
    """
    earlier = store.episode(episode.run)
    store.save(episode)
    if new := facts_of(episode) - (facts_of(earlier) if earlier else set()):
        store.count(new, episode.time)


def facts_of(episode: Episode) -> set[Fact]:
    """The flaky tests, the test command and the files changed together in an episode."""
    facts = {Fact("flaky", (name,)) for name in episode.flaky}
    if episode.test_command:
        facts.add(Fact("test_command", (episode.test_command,)))
    files = sorted({*episode.failing_files, *episode.changed})
    if episode.command == "fix" and episode.applied and len(files) <= MOST_FILES:
        facts.update(Fact("together", pair) for pair in combinations(files, 2))
    return facts
