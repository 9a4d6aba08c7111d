"""`replay`: the recorded replies on the recorded files, in a new sandbox. Nothing is kept."""

import contextlib
import dataclasses
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping

from ..agent.actor import SEARCH
from ..agent.protocols import OnlyFixes
from ..events.bus import Event, Events, Listener
from ..guard.budget import LimitReached
from ..journal import snapshots
from ..journal.blobs import BlobError
from ..journal.reader import History, Sitting, chosen_run, reading
from ..memory.service import KnownFix
from ..messages import ModelRequest, Provider, ProviderError, Reply
from ..models.replay import RecordedReplies
from ..models.selection import Models, Rung
from ..plugins.manager import PluginHost
from ..project.patch import Patch, unpacked
from ..project.scan import Survey, survey
from ..project.snapshot import Snapshot
from ..result import Result, Status, result_of
from ..settings.schema import Settings
from ..tools.context import ToolContext
from ..util.errors import ToolError, UsageError
from .checkpoint import Checkpoint
from .replay_diff import first_difference, result_difference
from .restore import job_of, point_after, rebased, settings_of
from .session import Job, Run
from .status import FAILURES, result_of_failure

NO_MORE = "the record holds no more replies"


def replay(
    run_id: str | None, options: Mapping[str, object], listeners: Iterable[Listener] = ()
) -> Result:
    events = Events(*listeners)
    try:
        history = History(chosen_run(run_id, _has_ended, "has ended"))
        if not _has_ended(history):
            raise UsageError(f"run {history.id} has not ended; `devassist resume` goes on with it")
        return _compared(history, options, events)
    except FAILURES as error:
        return result_of_failure(error, run=run_id, warnings=events.warnings)


def _has_ended(history: History) -> bool:
    return history.result is not None and history.result.status is not Status.INTERRUPTED


def _compared(history: History, options: Mapping[str, object], events: Events) -> Result:
    step = None
    for sitting in history.sittings:
        if sitting is history.sittings[-1] or sitting.every("tool_call"):
            again = Sitting([])
            events.listeners.append(again.events.append)
            result = _replayed(history, sitting, options, events)
            events.listeners.pop()
            with reading(history.record):
                step = step or first_difference(_on_its_own_files(sitting), again)
    with reading(history.record):
        later = history.sittings[-1].every("proving_again")
        recorded = result_of(later[0]["result"]) if later else history.result
    assert recorded
    could_not_run = result.status in (Status.ENVIRONMENT_ERROR, Status.USAGE_ERROR)
    if not (difference := result_difference(recorded, result)):
        note = f"The replay gave the same result as run {history.id}."
        if later:
            note = (
                f"The replay gave the result that run {history.id} had before its project changed."
            )
        note += f" One step differed on the way. {step}" if step else ""
        return dataclasses.replace(result, summary=f"{result.summary}\n\n{note}".strip())
    if could_not_run or result.status is Status.INTERRUPTED:
        return result
    summary = f"The replay differs from run {history.id}: {difference}."
    summary += f"\n\nThe first difference: {step}" if step else ""
    return dataclasses.replace(result, reason="replay_differs", summary=summary)


def _on_its_own_files(sitting: Sitting) -> Sitting:
    """The sitting without any proof on the changed project, whose files were not kept."""
    own = itertools.takewhile(lambda event: event["type"] != "proving_again", sitting.events)
    return Sitting(list(own))


def _replayed(
    history: History, sitting: Sitting, options: Mapping[str, object], events: Events
) -> Result:
    opening = sitting.opening
    before = history.events[: history.events.index(opening)]
    with reading(history.record):
        job = job_of(opening)
        settings = settings_of(opening, job, options, events.warn)
    with PluginHost(events.warn, settings) as plugins:
        models = _absent_models(opening["model"], opening.get("critic"), settings, plugins)
        run = Run(job, settings, plugins, events, time.monotonic(), models)
        with reading(history.record):
            point, unused = point_after(list(map(events.as_it_was, before)), opening["model"])
            sitting = Sitting(list(map(events.as_it_was, sitting.events)))
            fixes = [KnownFix(e["run"], unpacked(e["changes"])) for e in sitting.every("known_fix")]
            own = sitting.every("model_call", "model_failed")
            if search := run.toolbox.offered.get(SEARCH):
                recorded = _recorded_search(history, sitting, run)
                run.toolbox.offered[SEARCH] = dataclasses.replace(search, function=recorded)
            run.replies = RecordedReplies([*unused, *own], then=_ending_of(sitting))

        def earlier() -> Checkpoint | None:
            if point:
                point.patch = rebased(point.patch, run.bench.snapshot)
            return point

        with run.bench, _said_plainly(history):
            run.bench.original = _starting_state(history, sitting, job, run)
            ending = run.work(OnlyFixes(fixes), earlier=earlier)
            if ending.status is Status.INTERRUPTED:
                raise KeyboardInterrupt
            return run.result(ending, history.id)


def _recorded_search(history: History, sitting: Sitting, run: Run) -> Callable[..., str]:
    """Stands in for the offline search, as the recorded replies do for a model."""
    outcomes: deque[tuple[Event, Patch | None, str]] = deque()
    # A journal with no `search_ended` still has the patch, which for `offline` is the search's.
    is_offline = sitting.opening["model"] == "offline" and history.record.has_patch
    patch = history.record.load_patch()[1] if is_offline else None
    doubt = ""
    for event in sitting.every("search_ended", "tool_call"):
        if event["type"] == "search_ended":
            patch, doubt = unpacked(event["changes"]), str(event.get("doubt", ""))
        elif event["name"] == SEARCH and event.get("decision", "allowed") == "allowed":
            outcomes.append((event, patch, doubt))
    real = run.toolbox.offered[SEARCH].function

    def search(context: ToolContext) -> str:
        call, patch, doubt = outcomes.popleft() if outcomes else ({}, None, "")
        if call.get("is_error"):
            raise ToolError(str(call["result"]).removeprefix("Error: "))
        if patch is None:
            return str(real(context))
        context.doubt(doubt)
        run.bench.workspace.lay_over(patch)
        return str(call["result"])

    return search


def _ending_of(sitting: Sitting) -> Exception:
    """What stopped the model, for a journal that does not say so itself."""
    if sitting.result and sitting.result.status is Status.LIMIT:
        return LimitReached(sitting.result.reason)
    return ProviderError(NO_MORE)


class _Absent:
    def complete(self, request: ModelRequest) -> Reply:
        raise ProviderError(NO_MORE)


def _absent_models(
    ladder: str, critic: str | None, settings: Settings, plugins: PluginHost
) -> Models:
    def rung(spec: str) -> Rung:
        known = plugins.providers.get(name := spec.partition(":")[0])
        reads_text = known.reads_text if known else True
        provider = Provider(
            name=name, create=lambda _: _Absent(), reads_text=reads_text, is_free=True
        )
        return Rung(spec, provider, _Absent(), settings)

    return Models([rung(spec) for spec in ladder.split(",")], rung(critic) if critic else None)


@contextlib.contextmanager
def _said_plainly(history: History) -> Iterator[None]:
    try:
        yield
    except BlobError as error:
        raise UsageError(f"cannot read the starting state of run {history.id}: {error}") from None


def _starting_state(
    history: History, sitting: Sitting, job: Job, run: Run
) -> tuple[Survey, Iterable[bytes]]:
    if kept := sitting.last("snapshot"):
        return snapshots.load(str(kept.get("digest")), job.project, job.root)
    run.events.warn("This run's starting state was not kept, so the project stands in for it.")
    found = survey(
        job.project, job.root, run.settings.exclude, run.bench.spec.mounts, run.events.warn
    )
    now = run.bench.enter_context(contextlib.closing(Snapshot(found)))
    return now.before(history.record.load_patch()[1] if history.record.has_patch else ())
