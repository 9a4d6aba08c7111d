"""How the run ended, and what became of its patch, in a reviewer's words."""

from dataclasses import dataclass
from typing import Literal

from ..journal.patch_state import PatchState
from ..result import Status
from ..util.text import counted
from .journal import Journal

Tone = Literal["good", "doubtful", "bad"]

MEANINGS: dict[str, tuple[Tone, str]] = {
    Status.FIXED: ("good", "The project's tests prove the patch, on a fresh copy."),
    Status.CLEAN: ("good", "There was nothing to fix."),
    Status.DONE: ("good", "The run finished its work."),
    Status.PARTIAL: ("doubtful", "The patch fixes some failures and adds none."),
    Status.UNVERIFIED: ("doubtful", "The tests do not settle this. The summary says why."),
    Status.LIMIT: ("doubtful", "The run stopped at a limit."),
    Status.INTERRUPTED: ("doubtful", "The run was stopped before it ended."),
    Status.NOT_FIXED: ("bad", "The run ended with nothing that was accepted."),
    Status.CONFLICT: ("bad", "A patched file changed while the run went on."),
    Status.USAGE_ERROR: ("bad", "A flag, path or setting was wrong."),
    Status.PROVIDER_ERROR: ("bad", "The model could not be reached, or refused."),
    Status.ENVIRONMENT_ERROR: ("bad", "The sandbox or the tests could not run."),
}
# These say more than their status does.
REASONS: dict[tuple[str, str], str] = {
    (Status.CONFLICT, "project_changed"): "The project changed, and the proof no longer holds.",
    (Status.ENVIRONMENT_ERROR, "tests_cannot_start"): "The tests did not run.",
    (Status.UNVERIFIED, "project_changed"): "The project changed after the patch was proven.",
    (Status.UNVERIFIED, "weak_evidence"): "The edit is a guess that the tests cannot confirm.",
    (Status.UNVERIFIED, "removes_work"): "The patch removes something that may still be needed.",
    (Status.UNVERIFIED, "import_broken"): "A module cannot be imported.",
    (Status.UNVERIFIED, "tests_blocked"): "Some tests need what the sandbox withholds.",
    (Status.UNVERIFIED, "tests_flaky"): "Some tests pass only some of the time.",
}
STALE = "The patch passed the tests, but the project has changed since, so it is no longer proven."
UNFINISHED = "The journal has no last event: the run was killed, or is still going."


@dataclass(frozen=True)
class Verdict:
    """Every word is our own, so none needs escaping."""

    title: str
    tone: Tone
    meaning: str
    delivery: str = ""
    patch_is_waiting: bool = False
    warning: str = ""
    """Why the waiting patch should not simply be taken."""


def verdict_of(
    journal: Journal, state: PatchState | None, *, is_stale: bool, seems_worse: bool
) -> Verdict:
    """Without a `state`, the journal alone says what became of the patch."""
    result = journal.result
    if not result:
        return Verdict("Unfinished", "doubtful", UNFINISHED)
    status = result.text("status")
    if status not in MEANINGS:
        return Verdict("Ended", "doubtful", "This DevAssist does not know the run's status.")
    title, tone, meaning = (
        status.replace("_", " ").capitalize(),
        MEANINGS[status][0],
        meaning_of(journal),
    )
    if is_stale and status == Status.FIXED:
        tone, meaning = "doubtful", STALE
    if delivery := _delivery(journal, state):
        return Verdict(title, tone, meaning, delivery)
    unchanged = "The run left the project unchanged."
    if state and state.clashes:
        clash = "The patch no longer fits, since one of its files has changed."
        return Verdict(title, tone, meaning, f"{unchanged} {clash}")
    if not result.texts("changed"):
        return Verdict(title, tone, meaning, unchanged)
    return Verdict(title, tone, meaning, unchanged, True, _warning(journal, is_stale, seems_worse))


def meaning_of(journal: Journal) -> str:
    """One or two sentences on how a run that has a result ended."""
    status, reason = journal.result.text("status"), journal.result.text("reason")
    meaning = REASONS.get((status, reason)) or MEANINGS.get(status, ("", ""))[1]
    said_so = reason == "gave_up" or journal.last("tool_call").text("name") == "give_up"
    if said_so and status in (Status.NOT_FIXED, Status.PARTIAL):
        is_search = journal.result.text("model") == "offline"
        who = "The offline search" if is_search else "The model"
        return f"{who} gave up. {meaning}"
    return meaning


def was_delivered_since(journal: Journal, state: PatchState | None) -> bool:
    """Whether the summary, which says only that nothing was applied, is out of date."""
    says_unchanged = journal.result.text("reason") in ("interrupted", "conflict")
    return says_unchanged and bool(state and state.fate == "applied")


def _delivery(journal: Journal, state: PatchState | None) -> str:
    """What became of the patch; empty if nothing has."""
    latest = journal.last("loop_complete", "applied", "undone", "discarded").type
    if state and state.fate == "applied":
        if not state.is_own:
            return "The project holds the patch, though this run did not put it there."
        if state.clashes or state.lacking:
            return "The patch was applied, and its files have changed since."
    elif latest == "discarded":
        return "The patch was discarded."
    elif latest == "undone":
        return "The patch was applied, and then undone."
    elif state and state.is_own:
        return "The patch was applied, but the project no longer holds it."
    if journal.result.flag("applied"):
        return "The patch was applied."
    was_applied = journal.last("applied") or (state and state.is_own)
    return "The patch was applied later, on request." if was_applied else ""


def _warning(journal: Journal, is_stale: bool, seems_worse: bool) -> str:
    if broken := journal.result.part("tests").texts("broken"):
        return f"The patch breaks {counted(len(broken), 'test')} that passed before."
    if seems_worse:
        return "More tests failed with these edits than without them."
    if journal.result.text("status") not in (Status.FIXED, Status.DONE):
        return "The patch is not proven, so read it first."
    return "The patch was not checked on the project as it is now." if is_stale else ""
