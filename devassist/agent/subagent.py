"""A read-only worker with a history of its own. Its turns and its calls are the run's."""

from collections.abc import Callable

from ..guard.budget import LimitReached
from ..messages import Message, ProviderError
from ..models.replies import as_history
from ..tools.run_context import RunContext
from ..tools.toolbox import Toolbox
from ..util.errors import ToolError
from ..util.text import counted
from . import briefing
from .actor import RecordedCalls, ToolActor
from .ladder import Ladder
from .prompts import prompt
from .state import State

MOST_TURNS = 5
LAST_TURN = "[This is your last turn. Answer now, with no calls.]"


class Subagent:
    """Answers the questions that a model delegates."""

    def __init__(
        self,
        ladder: Ladder,
        toolbox: Toolbox,
        context: RunContext,
        run: State,
        recorded: RecordedCalls | None = None,
    ) -> None:
        self._ladder, self._environment, self._run = ladder, context.environment, run
        self._toolbox = toolbox.of_scope("read")
        own = context.with_own_claim()
        self._actor = ToolActor(self._toolbox, own, recorded=recorded)

    def answer(self, task: str, is_over: Callable[[], bool]) -> str:
        """Work on the question for a few turns. Raises `ToolError` if they give no answer."""
        # One turn is kept back, or the planner could never use the answer.
        turns = min(MOST_TURNS, self._ladder.max_iterations - self._run.iterations - 1)
        if turns < 1:
            raise ToolError("too few turns are left to delegate; read the files yourself")
        if not (model := self._ladder.model(self._run)):
            raise ToolError("there is no language model to delegate to")
        client = model.for_role("worker")
        opening = briefing.compose(self._environment, {"Question": task}, about=task)
        own = State(history=[Message(role="user", text=opening)])
        for left in range(turns, 0, -1):
            own.tell(LAST_TURN if left == 1 else f"[{left} turns left]")
            try:
                own.reply = client.next_reply(prompt("worker"), own.history, self._toolbox.specs)
            except ProviderError as error:
                raise ToolError(f"the worker's model failed ({error}); do it yourself") from None
            self._run.iterations += 1
            if not (own.reply.calls or own.reply.cut_off):
                return own.reply.text.strip()
            if left == 1 or is_over():
                break
            own.history.append(as_history(own.reply))
            if warning := self._actor.act(own, trusts_the_claim=False):
                own.tell(warning)
            if own.limit == "loop_detected":
                raise ToolError("the worker kept repeating itself; read the files yourself")
            if own.limit:
                raise LimitReached(own.limit)
        raise ToolError(f"the worker had no answer after {counted(turns, 'turn')}; do it yourself")
