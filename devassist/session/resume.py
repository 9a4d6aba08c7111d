"""`resume`: another sitting of a run that did not come to its own end."""

import contextlib
import time
from collections.abc import Iterable, Mapping

from ..events.bus import ACTED_ON_AGAIN, Event, Events, Listener
from ..journal import snapshots
from ..journal.blobs import BlobError
from ..journal.patch_state import KeptPatch
from ..journal.reader import History, chosen_run, reading
from ..models.replay import RecordedReplies
from ..plugins.manager import PluginHost
from ..project.apply import is_in_place
from ..project.snapshot import Snapshot
from ..result import Result, Status, result_of
from ..util.errors import UsageError
from ..util.text import KEY_MARK, some_of
from .checkpoint import Checkpoint
from .recorder import Recording
from .reproof import PROJECT_CHANGED
from .restore import job_of, point_after, rebased, settings_of
from .session import Run
from .start import project_at
from .status import FAILURES, result_of_failure

CUT_SHORT = (
    Status.LIMIT,
    Status.INTERRUPTED,
    Status.PROVIDER_ERROR,
    Status.ENVIRONMENT_ERROR,
    Status.USAGE_ERROR,
    Status.CONFLICT,
)
UNFINISHED_PROOFS = ("tests_not_finished", PROJECT_CHANGED)
RESUMED = "[The run was paused. Your edits are in place, in a new sandbox; all else there is gone.]"


def resume(
    run_id: str | None,
    options: Mapping[str, object],
    listeners: Iterable[Listener] = (),
    *,
    began: float | None = None,
) -> Result:
    began, events = began or time.monotonic(), Events(*listeners)
    try:
        record = chosen_run(run_id, _is_waiting, "can be resumed")
        with record.held():
            history = History(record)
            if result := _finished_but_for_its_last_event(history):
                return result
            _check_resumable(history)
            return _sit(history, options, events, began)
    except FAILURES as error:
        return result_of_failure(error, run=run_id, warnings=events.warnings)


def _was_cut_short(result: Result) -> bool:
    return result.status in CUT_SHORT or result.reason in UNFINISHED_PROOFS


def _is_waiting(history: History) -> bool:
    if history.was_undone or history.was_discarded:
        return False
    if history.result and not _was_cut_short(history.result):
        return False
    # A run that was killed while its patch went in has only its last event to write.
    if "result" not in (history.applying or {}) and _is_applied(history):
        return False
    return bool(history.result) or not history.record.is_going()


def _is_applied(history: History) -> bool:
    kept = KeptPatch.find(history.record)
    return bool(kept and kept.receipt() and kept.state().fate == "applied")


def _check_resumable(history: History) -> None:
    if history.result and not _was_cut_short(history.result):
        ending = history.result.status.replace("_", " ")
        raise UsageError(f"run {history.id} has ended ({ending}), so there is nothing to resume")
    if _is_applied(history):
        raise UsageError(f"the patch of run {history.id} was applied; undo it, or start a new run")
    project_at(history.project)


def _finished_but_for_its_last_event(history: History) -> Result | None:
    """It was killed while its patch went in, which a process of its own then completed."""
    applying = history.applying
    if history.result or not applying or "result" not in applying:
        return None
    project, patch = history.record.load_patch()
    if not is_in_place(project, patch):
        return None
    history.record.note("loop_complete", result=applying["result"])
    with reading(history.record):
        return result_of(applying["result"])


def _sit(history: History, options: Mapping[str, object], events: Events, began: float) -> Result:
    record, opening = history.record, history.sittings[-1].opening
    with reading(record):
        job = job_of(opening)
        settings = settings_of(opening, job, options, events.warn)
    with PluginHost(events.warn, settings) as plugins:
        run = Run(job, settings, plugins, events, began)
        with reading(record):
            recorded = [_unless_masked(events.as_it_was(event)) for event in history.events]
            point, replies = point_after(recorded, run.models.spec)
            run.replies, run.spent_before = RecordedReplies(replies), history.usage()
        recording = Recording(run)
        record.end_torn_line()
        return recording.execute(record, "run_resumed", lambda: _fitted(point, history, run))


def _unless_masked(event: Event) -> Event:
    """Calls from which a model's key was removed are not what the model said, so are not run."""
    reply = event["fields"].get("reply", {}) if event["type"] == "checkpoint" else event
    if event["type"] in ACTED_ON_AGAIN and KEY_MARK in str(reply.get("calls")):
        reply["cut_off"] = True
    return event


def _fitted(point: Checkpoint | None, history: History, run: Run) -> Checkpoint | None:
    """To the project as it is now, since that is what the patch must be proven on."""
    changed = _changed_files(history, run)
    if changed:
        run.events.warn(f"The project changed after the run began: {some_of(changed)}.")
    if point is None:
        return None
    state, now = point.state, run.bench.snapshot
    point.patch = rebased(point.patch, now)
    best = state.best.patch if state.best else ()
    if changed or any(now.file(path) != before for path, before, _ in best):
        state.best = None
    told = f"[Meanwhile the user changed {some_of(changed, 20)}.]"
    state.news = list(dict.fromkeys([*state.news, RESUMED, *[told] * bool(changed)]))
    state.has_asked = state.has_asked and bool(run.replies)
    return point


def _changed_files(history: History, run: Run) -> list[str]:
    kept = [event["digest"] for event in history.events if event["type"] == "snapshot"]
    now, keys = run.bench.snapshot, run.events.stand_ins.by_key
    try:
        if not kept:
            raise BlobError("it was not kept")
        then = Snapshot(*snapshots.load(kept[-1], now.project, now.root))
    except BlobError as error:
        if any(event["type"] == "model_call" for event in history.events):
            run.events.warn(f"Changes to the project since the run began are unknown: {error}.")
        return []

    def content(snapshot: Snapshot, path: str) -> bytes | None:
        file = snapshot.file(path)
        return file and snapshots.masked(file.content, keys)

    with contextlib.closing(then):
        differing = (p for p in {*then.paths, *now.paths} if content(then, p) != content(now, p))
        return sorted(path for path in differing if not now.ignore.ignored_part(path))
