"""Which remembered patches are worth trying before a model is asked."""

from typing import NamedTuple

from ..project.patch import Patch
from .edits import is_one_hunk, marks_of, patch_from
from .entries import Episode
from .run_summary import RunSummary

MOST_FIXES = 2


class KnownFix(NamedTuple):
    """An earlier run's patch that may mend the present failure."""

    run: str
    patch: Patch
    """Made against the present snapshot."""


def fixes_among(episodes: list[Episode], undone: set[str], now: RunSummary) -> list[KnownFix]:
    """Choose the best patches that still apply and were never undone.

    `episodes` share a failure with this run, and come latest first.
    """
    signature = set(now.signature)
    turned_down = {attempt.marks for episode in episodes for attempt in episode.rejected}

    def merit(episode: Episode) -> tuple[bool, bool, int]:
        differences = len(signature.symmetric_difference(episode.signature))
        return episode.marks not in turned_down, episode.applied, -differences

    fixes: dict[Patch, KnownFix] = {}
    offered = (
        each
        for each in episodes
        if is_on_offer(each, now.asked, now.model) and not each.has_undone_change(undone)
    )
    for episode in sorted(offered, key=merit, reverse=True):
        why_unwritable = now.environment.workspace.edits.why_unwritable
        patch = patch_from(episode.edits, now.environment.snapshot, why_unwritable)
        if patch and undone.isdisjoint(marks_of(patch)):
            fixes.setdefault(patch, KnownFix(now.line(episode.run), patch))
        if len(fixes) == MOST_FIXES:
            break
    return list(fixes.values())


def is_on_offer(episode: Episode, asked: str, model: str) -> bool:
    """Whether an episode's patch may be reused for this request key and model."""
    if episode.may_be_a_guess and "offline" in episode.model.split(","):
        return False
    # With more hunks, some may serve only the earlier request.
    answers_this = episode.asked == asked or (not asked and is_one_hunk(episode.edits))
    # Someone who saw a fix, left it, and comes back with another model wants another.
    is_repeat = episode.status == "fixed" and episode.model == model
    return answers_this and (episode.applied or is_repeat)
