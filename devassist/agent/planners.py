"""The two ways to decide a turn: by a language model, and by a plugin's planner."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..events.types import ModelReplied, ModelStarted
from ..guard.budget import LimitReached
from ..messages import ProviderError, Reply, ToolSpec
from ..models.client import ModelClient
from ..models.planner import Planner, PlannerView
from ..models.replay import RecordedReplies, failure_event
from ..models.replies import checked_reply, tidied
from ..tools.run_context import RunContext
from ..util.errors import described
from .state import State


@dataclass(frozen=True)
class ModelPlanner:
    """Takes turns by sending the history to a language model."""

    client: ModelClient
    system: str
    tools: Sequence[ToolSpec]

    @property
    def spec(self) -> str:
        return self.client.rung.spec

    def plan(self, state: State) -> Reply:
        return self.client.next_reply(self.system, state.history, self.tools)


@dataclass(frozen=True)
class PluginPlanner:
    """Takes turns by asking a plugin's `Planner`. They are recorded as any other turns are."""

    spec: str
    planner: Planner
    tools: Sequence[ToolSpec]
    context: RunContext
    recorded: RecordedReplies

    def plan(self, state: State) -> Reply:
        """Take the next turn from the record if it has one, and otherwise from the planner."""
        if reply := self.recorded.take("planner"):
            return reply
        events, time_budget = self.context.events, self.context.environment.time_budget
        events.emit(ModelStarted(model=self.spec))
        try:
            time_budget.for_work()  # It raises if there is no time for another turn.
            reply = tidied(self._next_calls(state), state.history, ())
        except (ProviderError, LimitReached) as error:
            events.emit(failure_event(self.spec, "planner", error, 0))
            raise
        budget = time_budget.budget
        events.emit(
            ModelReplied(
                model=self.spec,
                calls=reply.calls,
                cost_usd=0.0,
                total_tokens=budget.input_tokens + budget.output_tokens,
                total_cost_usd=budget.cost_usd,
            )
        )
        return reply

    def _next_calls(self, state: State) -> Reply:
        view = PlannerView(
            tools=[tool.name for tool in self.tools],
            results=[message.folded() for message in state.history if message.answers],
            state=self.context.state,
        )
        try:
            return checked_reply(Reply(calls=tuple(self.planner.next_calls(view))))
        except (Exception, SystemExit) as error:
            raise ProviderError(f"the planner {self.spec} raised {described(error)}") from None
