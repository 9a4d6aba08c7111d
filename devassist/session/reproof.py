"""Keeping a proof fresh: if the project changed during the run, the patch is proven again."""

import contextlib
import dataclasses
from pathlib import Path

from ..events.types import ProvingAgain
from ..guard.budget import LimitReached
from ..journal.proof_basis import Basis, may_be_read
from ..journal.run_record import RunRecord
from ..project.apply import content_at
from ..project.patch import Patch, inverse, step_between
from ..proof.verdict import Verdict
from ..result import Status
from ..util.errors import Conflict, EnvironmentProblem
from ..util.text import some_of
from .agent_run import AgentRun
from .project_settings import changed_project_settings
from .status import FAILURES, Ending, ending_of_failure

MOST_PROOFS = 4
PROJECT_CHANGED = "project_changed"


def with_fresh_proof(
    ending: Ending, run: AgentRun, record: RunRecord, patch_file: Path | None
) -> Ending:
    """The ending as it holds for the project now. One that ends with 0 has its basis stored."""
    if ending.status is Status.CLEAN:
        with contextlib.suppress(EnvironmentProblem):  # Only a later batch would miss it.
            Basis.of(run.environment, patch_file).save(record)
    if not ending.patch or not ending.status.is_success:
        return ending
    changed: list[str] = []
    own = {change.path for change in run.start.in_place}  # They differ by the run's own patch.
    try:
        basis, proofs = Basis.of(run.environment, patch_file), 0
        while True:
            # First, since a new sandbox would hold a file that has just been excluded.
            settings = run.environment.settings
            if names := changed_project_settings(record, basis.project, basis.root, settings):
                return _under_old_settings(ending, names)
            _check_untouched(basis.project, inverse(run.start.in_place))
            if not (changed := [path for path in basis.changes() if path not in own]):
                break
            _check_untouched(basis.project, step_between(run.start.in_place, ending.patch))
            if proofs == MOST_PROOFS:
                advice = "Leave a file that no test needs out with --exclude."
                return _unproven(ending, changed, f"it kept changing. {advice}")
            logs = [path for path in (*basis.logs, *changed) if basis.is_growing_log(path)]
            result = run.result(ending, record.id)
            run.events.emit(ProvingAgain(changed=changed[:100], result=result))
            run.environment.sandboxes.close()  # A server of theirs may hold a port of the host.
            again = run.afresh()
            with again.environment:
                verdict = again.verdict_on(ending.patch, run)
                if verdict.status is not ending.status:
                    return _after_a_refusal(ending, changed, verdict)
                logs = [path for path in logs if not may_be_read(path, again.environment.snapshot)]
                basis, proofs = Basis.of(again.environment, patch_file, logs), proofs + 1
            ending = dataclasses.replace(
                ending, patch=verdict.patch, tests=verdict.tests, verifiers=verdict.verifiers
            )
            run.events.warn(f"{_news(changed)} The patch was checked again on it, and holds.")
        basis.with_certain_logs().save(record)
    except LimitReached:
        return _unproven(ending, changed, "there was no time to check it again.")
    except FAILURES as error:
        status, reason, summary = ending_of_failure(error)
        if changed and status not in (Status.CONFLICT, Status.INTERRUPTED):
            summary = f"{_news(changed)} The patch could not be checked again. {summary}"
        return dataclasses.replace(ending, status=status, reason=reason, summary=summary)
    return ending


def _check_untouched(project: Path, patch: Patch) -> None:
    for path, before, _ in patch:
        if content_at(project, path) != (before and before.content):
            raise Conflict(f"{path} changed after the run began")


def _after_a_refusal(ending: Ending, changed: list[str], verdict: Verdict) -> Ending:
    if verdict.reason in ("tests_not_finished", "max_seconds"):
        return _unproven(ending, changed, "there was no time to check it again.")
    if verdict.status is Status.CLEAN:
        finding = "The tests now pass without the patch."
    else:
        finding = f"The patch is not proven on it as it is now. {verdict.explanation}"
    summary = f"{_news(changed)} {finding}".strip()
    return Ending(
        Status.CONFLICT, PROJECT_CHANGED, summary, ending.patch, verdict.tests, verdict.verifiers
    )


def _under_old_settings(ending: Ending, names: list[str]) -> Ending:
    summary = (
        f"The project's settings changed during the run: {some_of(names)}."
        " The patch passed under the old ones, and is not proven under the new."
    )
    return dataclasses.replace(
        ending, status=Status.CONFLICT, reason=PROJECT_CHANGED, summary=summary
    )


def _unproven(ending: Ending, changed: list[str], why: str) -> Ending:
    stale = f"{_news(changed)} The patch passed on the project as it was, but {why}"
    summary = f"{stale}\n\n{ending.summary}".strip()
    return dataclasses.replace(
        ending, status=Status.UNVERIFIED, reason=PROJECT_CHANGED, summary=summary
    )


def _news(changed: list[str]) -> str:
    return f"The project changed during the run: {some_of(changed)}."
