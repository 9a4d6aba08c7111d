"""One sitting of a run as it is recorded: journal, snapshot, memory, telemetry and the patch."""

import contextlib
import os
from collections.abc import Callable
from importlib.metadata import version

from ..guard.budget import unsettled
from ..journal.run_record import JOURNAL_VERSION, RunRecord
from ..journal.snapshot_writer import SnapshotKeeper
from ..memory.service import RunMemory
from ..project.apply import footprint, stop_signals_ignored
from ..result import Result, Status
from ..settings.schema import for_the_record
from ..telemetry.setup import telemetry
from .checkpoint import Checkpoint, Checkpointer
from .delivery import deliver, patch_file_of
from .reproof import with_fresh_proof
from .session import Run
from .status import Ending


class Recording:
    def __init__(self, run: Run) -> None:
        self._run, self._events = run, run.events
        self._patch_file = patch_file_of(run.settings)

    def execute(
        self,
        record: RunRecord,
        opening: str = "run_started",
        earlier: Callable[[], Checkpoint | None] = lambda: None,
    ) -> Result:
        """The record must be held."""
        run, events, bench, job = self._run, self._events, self._run.bench, self._run.job

        def announce(ending: Ending) -> None:
            """So that a kill in mid-patch leaves a run that can be finished, or undone."""
            to_the_end.enter_context(stop_signals_ignored())  # Too late for "interrupted".
            result = run.result(ending, record.id).to_dict()
            events.emit("applying", **footprint(job.project, ending.patch), result=result)

        with contextlib.ExitStack() as to_the_end, contextlib.ExitStack() as stack:
            tracer = stack.enter_context(telemetry(events.warn))
            stack.enter_context(bench)
            record.stand_ins, most_mb = events.stand_ins, run.settings.max_snapshots_mb
            keeper = SnapshotKeeper(record.id, most_mb, bench.pace.budget, events)
            bench.on_snapshot = stack.enter_context(keeper).start
            memory = RunMemory(
                bench,
                run.checks,
                events,
                run=record.id,
                command=job.command,
                request=job.request,
                model=run.models.spec,
            )
            stack.enter_context(memory)
            early_warnings = list(events.warnings)
            events.listeners += filter(None, [record.append, run.plugins.on_event, memory, tracer])
            self._open(opening, record, early_warnings)
            ending = run.work(memory, Checkpointer(run.context, run.replies).write, earlier)
            run.checks.trials.stop_all()
            if bench.has("sandboxes"):  # The patch is on the host, so they can go meanwhile.
                bench.sandboxes.begin_closing()
            keeper.finish(wait=ending.status is not Status.INTERRUPTED)
            if run.state.history and not ending.patch:
                record.drop_patch()  # An earlier sitting's, which this one took up and gave up.
            ending = with_fresh_proof(ending, run, record, self._patch_file)
            ending = deliver(ending, bench, record, self._patch_file, announce)
            result = run.result(ending, record.id)
            memory.finish(result, ending.patch)
            events.emit(
                "loop_complete", result=result.to_dict(), unsettled=unsettled(bench.pace.budget)
            )
            events.listeners.remove(record.append)
        return result

    def _open(self, opening: str, record: RunRecord, warnings: list[str]) -> None:
        job, critic = self._run.job, self._run.models.critic
        self._events.emit(
            opening,
            version=JOURNAL_VERSION,
            release=version("devassist-agent"),
            run=record.id,
            command=job.command,
            project=str(job.project),
            root=str(job.root),
            cwd=os.getcwd(),
            request=job.request,
            model=self._run.models.spec,
            critic=critic and critic.spec,
            settings=for_the_record(self._run.settings),
            env_from_host=[name for name in self._run.settings.env if "=" not in name],
            warnings=warnings,
        )
