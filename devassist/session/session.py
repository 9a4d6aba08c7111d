"""The parts of one run, put together and set going. It records nothing and applies nothing."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..agent.acceptance import Judge, chosen_verifiers
from ..agent.actor import ToolActor
from ..agent.critics import critics_of
from ..agent.goals import GOALS
from ..agent.ladder import Ladder
from ..agent.loop import Loop
from ..agent.planner import ModelPlanner
from ..agent.protocols import Recollection
from ..agent.state import Phase, State
from ..agent.subagent import Worker
from ..environment.pool import check_sandbox_choice
from ..environment.run_environment import Workbench
from ..environment.spec import secret_variables
from ..events.bus import Events
from ..messages import ToolCall
from ..models.client import ModelClient
from ..models.keys import Keys
from ..models.replay import RecordedReplies
from ..models.selection import Models, Rung, choose_models
from ..plugins.manager import PluginHost
from ..project.patch import Patch
from ..proof.checks import Checks
from ..proof.verdict import Verdict
from ..result import Result, Usage, total_usage
from ..settings.schema import Settings
from ..tools.absent import without_absent_tools
from ..tools.run_context import PROPOSED_COMMAND, RunContext
from ..tools.toolbox import Toolbox
from ..util.errors import ToolError
from ..util.stand_ins import StandIns
from ..util.text import well_formed, without_keys
from .checkpoint import Checkpoint
from .delivery import diff_text
from .status import FAILURES, Ending, ending_of, ending_of_broken_run

FIRST_TURN_LIMIT, LEAST_RANKING_SECONDS = 14, 3.5


@dataclass(frozen=True)
class Job:
    command: str
    project: Path
    root: Path
    request: str | None


class Run:
    def __init__(
        self,
        job: Job,
        settings: Settings,
        plugins: PluginHost,
        events: Events,
        began: float,
        models: Models | None = None,
    ) -> None:
        self.job, self.settings, self.plugins, self.events = job, settings, plugins, events
        check_sandbox_choice(settings.sandbox, plugins.sandboxes)
        self.keys = Keys(plugins.providers)
        events.variables = secret_variables(job.project, settings, self.keys.variables)
        events.keys = {*self.keys.values(), *events.variables.values()}
        events.stand_ins = StandIns(self.keys.values())
        self.models = models or choose_models(
            settings, plugins.providers, self.keys, job.command, job.request
        )
        self.verifiers = chosen_verifiers(settings.verify, plugins.verifiers)
        if any(rung.provider.reads_text for rung in self.models.ladder):  # No other calls them.
            plugins.start_mcp_servers()
        has_gaps = any(plugin.state != "loaded" for plugin in plugins.plugins)
        usable = without_absent_tools(settings, plugins.tools, has_gaps, events.warn)
        self.toolbox = Toolbox(plugins.tools, job.command, usable, events.warn)
        self._began = began
        self._set_up_bench()
        self.state = State()
        self.replies = RecordedReplies()
        self.spent_before = Usage(cost_usd=0)
        """In earlier sittings. It is part of the result, and no part of this one's allowance."""

    def _set_up_bench(self) -> None:
        """Make the parts that are bound to one snapshot of the project."""
        job, settings, plugins, events = self.job, self.settings, self.plugins, self.events
        self.bench = Workbench(
            job.project,
            job.root,
            settings,
            plugins.sandboxes,
            self.keys.variables,
            events,
            self.toolbox.permissions.may_change_files,
            self._began,
        )
        self.checks = Checks(self.bench, plugins.runners, events, job.request)
        self.context = RunContext(self.bench, events, job.request, self.checks)
        reads_text = self.models.ladder[0].provider.reads_text
        self.goal = GOALS[job.command](self.context, self._suspects, reads_text)

    def afresh(self) -> "Run":
        """The same run, under the same deadline, on the project as it is now."""
        again = copy.copy(self)
        again._set_up_bench()
        return again

    def verdict_on(self, patch: Patch, maker: "Run") -> Verdict:
        """The final check of the patch that `maker` came to, with no model. Inside `with bench`."""
        state = dataclasses.replace(maker.state, phase=Phase.REFLECT)
        edits = maker.bench.revision, maker.bench.uncarried()
        self._take_up(Checkpoint(state, patch, *edits, maker.context.state))
        if state.phase is Phase.DONE and state.best:
            return state.best
        clients = [ModelClient(rung, self.bench.pace, self.events) for rung in self.models.ladder]
        # A model's review is of the patch alone, so it stands.
        critics = critics_of(self.goal, Ladder(clients, state.iterations), None)
        verdict = Judge(self.goal, self.verifiers, self.context, critics).verdict(state)
        self.events.emit("verification", **verdict.as_event())
        return verdict

    def work(
        self,
        memory: Recollection,
        checkpoint: Callable[[State], None] = lambda _: None,
        earlier: Callable[[], Checkpoint | None] = lambda: None,
    ) -> Ending:
        """Inside `with run.bench`. `earlier` gives the point to go on from, if there is one."""
        try:
            if point := earlier():
                self._take_up(point)
            self._loop(memory, checkpoint).run(self.state)
            return ending_of(self.state, self.goal)
        except FAILURES as error:
            return ending_of_broken_run(error, self.state, self.goal)

    def _take_up(self, point: Checkpoint) -> None:
        if verdict := self.goal.settled_without_a_model():
            point.state.best, point.state.claim, point.state.phase = verdict, None, Phase.DONE
        else:
            if command := point.tool_state.get(PROPOSED_COMMAND):
                with contextlib.suppress(ToolError):  # The project may have changed since.
                    self.checks.propose(str(command))
            self.bench.workspace.lay_over(point.patch)
            self.bench.workspace.edits.take_up(point.revision, point.uncarried)
        self.state, self.context.state = point.state, point.tool_state

    def _loop(self, memory: Recollection, checkpoint: Callable[[State], None]) -> Loop:
        def client(rung: Rung) -> ModelClient:
            return ModelClient(rung, self.bench.pace, self.events, recorded=self.replies)

        goal, context, (rungs, critic) = self.goal, self.context, self.models
        turns = self.state.iterations + self.settings.max_iterations
        ladder = Ladder([client(rung) for rung in rungs], turns)
        context.worker = Worker(ladder, self.toolbox, context, self.state).answer
        critics = critics_of(goal, ladder, client(critic) if critic else None)
        return Loop(
            goal,
            ladder,
            ModelPlanner(ladder, goal.system, self.toolbox.specs),
            ToolActor(self.toolbox, context, goal.after_an_edit),
            Judge(goal, self.verifiers, context, critics),
            context,
            memory,
            checkpoint,
        )

    def _suspects(self) -> str:
        """The harness calls the tool as a model would, so a plugin's ranking would serve too."""
        context = RunContext(self.bench, self.events, self.job.request, self.checks)
        context.state = self.context.state
        # The ranking takes up to half of its call's time.
        left = max(FIRST_TURN_LIMIT - self.bench.pace.budget.seconds, LEAST_RANKING_SECONDS)
        context.tool_timeout = min(context.tool_timeout, 2 * left)
        result = self.toolbox.call(ToolCall("", "locate_fault", "{}"), context)
        return "" if result.is_error or result.text.startswith("No suspects") else result.text

    def result(self, ending: Ending, run_id: str) -> Result:
        bench, budget = self.bench, self.bench.pace.budget
        rung = self.models.ladder[self.state.rung]
        spent = Usage(
            input_tokens=budget.input_tokens,
            output_tokens=budget.output_tokens,
            cost_usd=None if self.state.history and rung.price is None else budget.cost_usd,
            tool_calls=budget.tool_calls,
            seconds=budget.seconds,
        )
        return Result(
            status=ending.status,
            reason=ending.reason,
            run=run_id,
            summary=without_keys(well_formed(ending.summary), self.events.keys),
            model=rung.spec,
            sandbox=bench.sandboxes.kind if bench.has("sandboxes") else None,
            iterations=self.state.iterations,
            changed=[well_formed(change.path) for change in ending.patch],
            applied=ending.applied,
            patch=self.events.stand_ins.hide(diff_text(ending.patch, bench.project, bench.root)),
            tests=ending.tests,
            verifiers=list(ending.verifiers),
            confidence=ending.confidence,
            usage=total_usage([self.spent_before, spent]),
            warnings=self.events.warnings,
        )
