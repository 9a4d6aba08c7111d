"""Running the calls of one turn. Each gets one result, whatever happens."""

from ..events import Events
from ..guard.budget import Budget, LimitReached
from ..guard.repeats import Repeats
from ..models.protocol import Message, ToolCall
from ..tools.run_context import RunContext
from ..tools.toolbox import Toolbox, ToolResult, failure
from .state import State

CUT_OFF = "Your reply was cut off, so nothing in it was done. Send less: a smaller edit, say."
REPEATED = "You made this call before, with the same result. Do something else, or the run ends."


class Actor:
    def __init__(
        self, toolbox: Toolbox, context: RunContext, budget: Budget, events: Events
    ) -> None:
        self.toolbox, self.context, self._budget, self._events = toolbox, context, budget, events

    def act(self, state: State) -> str:
        """Adds the results to the history, and returns any word of warning for the model."""
        self.context.claim = None
        steps = []
        for call, recorded in zip(state.reply.calls, state.history[-1].calls, strict=True):
            text, is_error = self._result_of(call, state)
            state.history.append(
                Message(role="tool", text=text, answers=recorded, is_error=is_error)
            )
            steps.append((call.name, call.arguments, text, self.context.bench.fingerprint()))
        state.claim = self.context.claim
        if state.claim:
            return ""  # Rejections have a count of their own.
        finding = Repeats(state.repeats).note_turn(steps)
        if finding == "looping":
            state.limit = state.limit or "loop_detected"
        return CUT_OFF if not steps else REPEATED if finding == "repeated" else ""

    def _result_of(self, call: ToolCall, state: State) -> ToolResult:
        self._events.emit("tool_started", name=call.name)
        began = self._budget.seconds
        try:
            if state.reply.cut_off:
                result = failure(CUT_OFF)
            else:
                self._budget.take_tool_call()
                result = self.toolbox.call(call, self.context)
        except LimitReached as limit:
            state.limit = limit.reason
            result = failure(f"not done, because the run reached {limit.reason}")
        self._events.emit(
            "tool_call",
            **vars(call),
            result=result.text,
            is_error=result.is_error,
            seconds=round(self._budget.seconds - began, 3),
        )
        return result
