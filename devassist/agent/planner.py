"""The usual planner: whichever model of the ladder the run has reached."""

from collections.abc import Sequence

from ..messages import Reply, ToolSpec
from .ladder import Ladder
from .state import State


class ModelPlanner:
    def __init__(self, ladder: Ladder, system: str, tools: Sequence[ToolSpec]) -> None:
        self._ladder, self._system, self._tools = ladder, system, tools

    def plan(self, state: State) -> Reply:
        return self._ladder.client(state).next_reply(self._system, state.history, self._tools)
