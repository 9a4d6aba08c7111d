"""Looking at a project's memory, and forgetting, on a person's request."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from ..project.scan import repository_root
from ..settings.sources import load_settings
from ..util.errors import UsageError
from ..util.paths import project_at
from ..util.text import some_of
from .entries import Episode
from .stores.selection import Stores, Warn, open_stores
from .undo import is_run_undone
from .words import terms_of, words_of

MOST_FOUND = 20


def list_memory(path: str, search: str | None, warn: Warn) -> dict[str, Any]:
    """A project's episodes, facts and working memory as JSON data, or those matching `search`."""
    with _stores_of(path, warn) as stores:
        store, undone = stores.lasting, stores.undone()
        facts, working = store.facts(), stores.local.working()
        if search is None:
            episodes = store.episodes()
        else:
            episodes, terms = store.search(search, MOST_FOUND), set(terms_of(search))
            facts = {f: seen for f, seen in facts.items() if terms.intersection(words_of(str(f)))}
            working = {run: working[run] for run in (e.run for e in episodes) if run in working}
    return {
        "project": store.project,
        "store": store.location,
        "episodes": [_entry(episode, undone) for episode in episodes],
        "facts": [
            {
                "id": fact.id,
                "kind": fact.kind,
                "subject": fact.subject,
                "text": str(fact),
                "seen": n,
            }
            for fact, n in facts.items()
        ],
        "working": [
            {"id": run, "todos": notes.todos, "attempts": [a.reason for a in notes.attempts]}
            for run, notes in working.items()
        ],
    }


def forget(path: str, ids: list[str] | None, warn: Warn) -> int:
    """Delete the entries with these ids, or all with None, and return how many went.

    If an id is unknown, nothing is deleted.
    """
    with _stores_of(path, warn) as stores:
        used = dict.fromkeys([stores.local, stores.lasting])
        known = set(stores.local.working())
        for store in used:
            known |= {each.run for each in store.episodes()} | {fact.id for fact in store.facts()}
        chosen = None if ids is None else {name.strip().lower() for name in ids}
        if unknown := sorted((chosen or set()) - known):
            names = some_of([repr(name) for name in unknown])
            raise UsageError(
                f"--forget: {names} is not remembered; `devassist memory` lists the ids"
            )
        for store in used:
            store.forget(chosen)
    return len(known if chosen is None else chosen)


@contextlib.contextmanager
def _stores_of(path: str, warn: Warn) -> Iterator[Stores]:
    project = project_at(path)
    settings = load_settings({}, project, repository_root(project), warn)
    with open_stores(project, settings, warn) as stores:
        yield stores


def _entry(episode: Episode, undone: set[str]) -> dict[str, Any]:
    internal = ("run", "asked", "signature", "edits", "marks", "rejected")
    return {
        "id": episode.run,
        **{name: v for name, v in dataclasses.asdict(episode).items() if name not in internal},
        "undone": bool(episode.changed) and is_run_undone(episode.run, undone),
        "rejected": [{"reason": each.reason, "diff": each.diff} for each in episode.rejected],
    }
