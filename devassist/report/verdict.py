"""How the run ended, and what became of its patch, in a reviewer's words."""

from dataclasses import dataclass
from typing import Literal

from ..result import Status
from .journal import Journal

Tone = Literal["good", "doubtful", "bad"]

MEANINGS: dict[str, tuple[Tone, str]] = {
    Status.FIXED: ("good", "The project's tests prove the patch, on a fresh copy."),
    Status.CLEAN: ("good", "There was nothing to fix."),
    Status.DONE: ("good", "The run finished its work."),
    Status.PARTIAL: ("doubtful", "The patch fixes some failures and adds none."),
    Status.UNVERIFIED: ("doubtful", "The patch needs a person's review."),
    Status.LIMIT: ("doubtful", "The run stopped at a limit."),
    Status.INTERRUPTED: ("doubtful", "The run was stopped before it ended."),
    Status.NOT_FIXED: ("bad", "The run ended with nothing that was accepted."),
    Status.CONFLICT: ("bad", "A patched file changed while the run went on."),
    Status.USAGE_ERROR: ("bad", "A flag, path or setting was wrong."),
    Status.PROVIDER_ERROR: ("bad", "The model could not be reached, or refused."),
    Status.ENVIRONMENT_ERROR: ("bad", "The sandbox or the tests could not run."),
}
UNFINISHED = "The journal has no last event: the run was killed, or is still going."


@dataclass(frozen=True)
class Verdict:
    """Every word is our own, so none needs escaping."""

    title: str
    tone: Tone
    meaning: str
    delivery: str = ""
    patch_is_waiting: bool = False


def verdict_of(journal: Journal) -> Verdict:
    result = journal.result
    if not result:
        return Verdict("Unfinished", "doubtful", UNFINISHED)
    status = result.text("status")
    if status not in MEANINGS:
        return Verdict("Ended", "doubtful", "This DevAssist does not know the run's status.")
    title, (tone, meaning) = status.replace("_", " ").capitalize(), MEANINGS[status]
    latest = journal.last("loop_complete", "applied", "undone", "discarded").type
    if latest == "discarded":
        return Verdict(title, tone, meaning, "The patch was discarded.")
    if latest == "undone":
        return Verdict(title, tone, meaning, "The patch was applied, and then undone.")
    if result.flag("applied"):
        return Verdict(title, tone, meaning, "The patch was applied.")
    if journal.last("applied"):
        return Verdict(title, tone, meaning, "The patch was applied later, on request.")
    is_waiting = bool(result.texts("changed"))
    return Verdict(title, tone, meaning, "The run left the project unchanged.", is_waiting)
