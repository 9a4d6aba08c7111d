"""Running the calls of one turn. Each gets one result, whatever happens."""

from ..events import Events
from ..guard.budget import Budget, LimitReached
from ..guard.repeats import Repeats
from ..models.protocol import Message, ToolCall
from ..tools.run_context import RunContext
from ..tools.toolbox import Toolbox, ToolResult, failure
from .state import State

CUT_OFF = "Your reply was cut off, so nothing in it was done. Send less: a smaller edit, say."
HASTY = "A call of this turn failed, so the task is not finished. Deal with it, then finish."
ENDINGS = ("finish", "give_up")
REPEATED = "You made this call before, with the same result. Do something else, or the run ends."


class Actor:
    def __init__(
        self, toolbox: Toolbox, context: RunContext, budget: Budget, events: Events
    ) -> None:
        self.toolbox, self.context, self._budget, self._events = toolbox, context, budget, events

    def act(self, state: State, trusts_the_claim: bool) -> str:
        """Adds the results to the history, and returns any word of warning for the model."""
        self.context.claim = None
        steps, has_failed = [], False
        for call, recorded in zip(state.reply.calls, state.history[-1].calls, strict=True):
            text, is_error = self._result_of(call, state)
            has_failed |= is_error and not self._is_control(call)
            state.history.append(
                Message(role="tool", text=text, answers=recorded, is_error=is_error)
            )
            steps.append((call.name, call.arguments, text, self.context.bench.fingerprint()))
        state.claim = self.context.claim
        is_hasty = has_failed and trusts_the_claim and state.claim and not state.claim.gave_up
        if is_hasty:
            state.claim = None
        if state.claim:
            return ""  # Rejections have a count of their own.
        finding = Repeats(state.repeats).note_turn(steps)
        if finding == "looping":
            state.limit = state.limit or "loop_detected"
        notes = {CUT_OFF: not steps, HASTY: is_hasty, REPEATED: steps and finding == "repeated"}
        return "\n".join(note for note, applies in notes.items() if applies)

    def _is_control(self, call: ToolCall) -> bool:
        tool = self.toolbox.offered.get(call.name)
        return tool is not None and tool.scope == "control"

    def _count(self, call: ToolCall) -> None:
        try:
            self._budget.take_tool_call()
        except LimitReached:
            # Past the cap the model may still stop, or an answer already paid for is lost.
            if call.name not in ENDINGS:
                raise

    def _result_of(self, call: ToolCall, state: State) -> ToolResult:
        self._events.emit("tool_started", name=call.name)
        began = self._budget.seconds
        try:
            if state.reply.cut_off:
                result = failure(CUT_OFF)
            else:
                self._count(call)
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
