"""Memory as a run and the commands use it. A store's fault is a warning, and never ends a run."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Self, TypeVar

from ..environment.run_environment import RunEnvironment
from ..events.bus import Events
from ..events.types import Event, TodosChanged
from ..project.patch import Patch
from ..proof.checks import Checks
from ..proof.verdict import Verdict
from ..result import Result, Status
from ..settings.schema import Settings
from .edits import marks_of
from .entries import Working
from .facts import facts_of, remember
from .recall import briefing_notes
from .reuse import KnownFix, fixes_among
from .run_summary import RunSummary
from .stores.base import StoreFault
from .stores.selection import Stores, Warn, local_store, open_stores
from .stores.sqlite import database_path
from .undo import marks_of_undo, undone_by_now

__all__ = ["KnownFix", "RunMemory", "forget_runs", "note_applied", "note_undone"]

Answer = TypeVar("Answer")
MOST_ATTEMPTS = 5
TAUGHT_SOMETHING = (Status.FIXED, Status.DONE, Status.NOT_FIXED, Status.LIMIT)


class RunMemory:
    """One run's use of memory: it recalls at the start, and records as the run goes on."""

    def __init__(
        self,
        environment: RunEnvironment,
        checks: Checks,
        events: Events,
        *,
        run: str,
        command: str,
        request: str | None,
        model: str,
        has_a_planner: bool,
    ) -> None:
        self._now = RunSummary(
            environment, checks, events, run, command, request, model, has_a_planner
        )
        self._is_on = not environment.settings.no_memory

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_on = False  # A tool that overran may still emit events.

    def __call__(self, event: Event) -> None:
        """Keep the to-dos. Attempts come through `note_verdict`, since their events lack the patch."""
        if isinstance(event, TodosChanged):
            todos = tuple(
                self._now.line(f"[{'x' if todo.done else ' '}] {todo.description}")
                for todo in event.todos[:100]
            )
            self._update_working(lambda working: dataclasses.replace(working, todos=todos))

    def known_fixes(self) -> list[KnownFix]:
        """Earlier patches for the same failure, best first. Each must still pass the proof."""
        now = self._now
        if not (self._is_on and (signature := now.signature)):
            return []

        def look_up(stores: Stores) -> list[KnownFix]:
            if not (episodes := stores.lasting.sharing(signature)):
                return []
            return fixes_among(
                episodes, undone_by_now(stores, now.environment.project, episodes), now
            )

        return self._with_stores(look_up) or []

    def recall(self) -> str:
        """The briefing's section on earlier runs, or empty if none is relevant."""
        return self._with_stores(lambda s: briefing_notes(s, self._working(s), self._now)) or ""

    def note_verdict(self, verdict: Verdict, known: KnownFix | None = None) -> None:
        """Keep a rejected patch in the run's working memory."""
        # A patch that waits for a person, or that a limit cut short, was not turned down.
        is_judged = verdict.status in (Status.NOT_FIXED, Status.PARTIAL) and not (
            verdict.reason == "gave_up" or verdict.reason.startswith("max_")
        )
        patch = known.patch if known else verdict.patch
        if not (self._is_on and patch and is_judged):
            return
        attempt = self._now.attempt(dataclasses.replace(verdict, patch=patch))

        def add(working: Working) -> Working:
            others = [each for each in working.attempts if each.marks != attempt.marks]
            return dataclasses.replace(working, attempts=(*others, attempt)[-MOST_ATTEMPTS:])

        self._update_working(add)

    def finish(self, result: Result, patch: Patch) -> None:
        """Save the run as an episode, if it taught anything."""

        def write_episode(stores: Stores) -> None:
            rejected = self._working(stores).attempts
            if patch:
                self._warn_if_undone(patch, stores)
            remember(self._now.episode(result, patch, rejected), stores.lasting)

        def write_facts(stores: Stores) -> None:
            episode = self._now.episode(result, (), ())
            stores.lasting.count(facts_of(episode), episode.time)

        if patch or result.status in TAUGHT_SOMETHING:
            self._with_stores(write_episode)
        elif result.tests and result.tests.flaky:  # Otherwise a clean run opens no store.
            self._with_stores(write_facts)

    def _warn_if_undone(self, patch: Patch, stores: Stores) -> None:
        marks, undone = (
            set(marks_of(patch)),
            undone_by_now(stores, self._now.environment.project, ()),
        )
        if marks & undone:
            what = "This same change" if marks <= undone else "Part of this change"
            self._now.events.warn(
                f"{what} was undone before, with `devassist undo`. This run came to it anew;"
                " to get another, say in a request to a model what was wrong with it."
            )

    def _working(self, stores: Stores) -> Working:
        return stores.local.working().get(self._now.run, Working())

    def _update_working(self, change: Callable[[Working], Working]) -> None:
        if not self._is_on:
            return
        try:
            with local_store(self._now.environment.project) as local:
                working = self._working(Stores(local, local))
                local.save_working(self._now.run, change(working))
        except StoreFault as fault:
            self._turn_off(fault)

    def _with_stores(self, step: Callable[[Stores], Answer]) -> Answer | None:
        if not self._is_on:
            return None
        environment = self._now.environment
        try:
            with open_stores(
                environment.project, environment.settings, self._now.events.warn
            ) as stores:
                return step(stores)
        except StoreFault as fault:
            self._turn_off(fault)
            return None

    def _turn_off(self, fault: StoreFault) -> None:
        self._is_on = False
        self._now.events.warn(f"The run goes on without memory: {fault}")


def note_applied(project: Path, run: str, settings: Settings, warn: Warn) -> None:
    """Record that a run's patch was applied after the run ended."""
    if settings.no_memory:
        return
    try:
        with open_stores(project, settings, warn) as stores:
            if episode := stores.lasting.episode(run):
                remember(dataclasses.replace(episode, applied=True), stores.lasting)
    except StoreFault as fault:
        warn(f"Memory does not know that the patch was applied: {fault}")


def note_undone(project: Path, run: str, patch: Patch, settings: Settings, warn: Warn) -> None:
    """Record that a patch was undone, so that it is not reused.

    This is done even with memory off, since a run that has it on may hold the same change.
    """
    if settings.no_memory and not os.path.exists(database_path()):
        return
    try:
        with local_store(project) as local:
            local.mark_undone(marks_of_undo(run, patch))
    except StoreFault as fault:
        warn(f"Memory will learn of the undo from the run's journal: {fault}")
        return
    if settings.no_memory:
        return
    try:
        with open_stores(project, settings, warn) as stores:
            stores.undone()
    except StoreFault as fault:
        warn(f"The team's memory will learn of the undo from your next run: {fault}")


def forget_runs(runs: Collection[str]) -> None:
    """Drop these runs' working memory. If that fails it is dropped later, as the oldest."""
    if runs and os.path.exists(database_path()):
        with contextlib.suppress(StoreFault), local_store("") as local:
            local.drop_working(runs)
