"""Running the calls of one turn. Each gets one result, whatever happens."""

from collections.abc import Callable

from ..guard.budget import LimitReached
from ..guard.repeats import Repeats
from ..messages import Message, ToolCall
from ..project.patch import packed
from ..tools.run_context import RunContext
from ..tools.toolbox import Toolbox, ToolResult, failure
from .state import State

CUT_OFF = "Your reply was cut off, so nothing in it was done. Send less: a smaller edit, say."
HASTY = "A call of this turn failed, so the task is not finished. Deal with it, then finish."
SEARCH = "find_small_fix"  # What it finds depends on the clock, so a replay needs its edits.
ENDINGS = ("finish", "give_up")
REPEATED = "You made this call before, with the same result. Do something else, or the run ends."


class ToolActor:
    def __init__(
        self, toolbox: Toolbox, context: RunContext, after_an_edit: Callable[[], str] = str
    ) -> None:
        self.toolbox, self.context, self._after_an_edit = toolbox, context, after_an_edit
        self._budget, self._events = context.bench.pace.budget, context.events

    def act(self, state: State, trusts_the_claim: bool) -> str:
        self.context.claim = None
        steps, has_failed = [], False
        for call, recorded in zip(state.reply.calls, state.history[-1].calls, strict=True):
            text, is_error, _ = self._result_of(call, state)
            has_failed |= is_error and self.toolbox.scope_of(call.name) != "control"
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

    def _count(self, call: ToolCall) -> None:
        try:
            self._budget.take_tool_call()
        except LimitReached:
            # Past the cap the model may still stop, or an answer already paid for is lost.
            if call.name not in ENDINGS:
                raise

    def _result_of(self, call: ToolCall, state: State) -> ToolResult:
        self._events.emit("tool_started", **vars(call))
        began, revision = self._budget.seconds, self.context.bench.revision
        try:
            if state.reply.cut_off:
                result = failure(CUT_OFF, "cut_off")
            else:
                self._count(call)
                result = self.toolbox.call(call, self.context)
        except LimitReached as limit:
            state.limit = limit.reason
            result = failure(f"not done, because the run reached {limit.reason}", "limit")
        if self.context.bench.revision != revision and (note := self._after_an_edit()):
            result = result._replace(text=f"{result.text}\n{note}")
        if call.name == SEARCH and not result.is_error:
            changes = packed(self.context.bench.patch())
            self._events.emit("search_ended", changes=changes, doubt=self.context.doubt)
        self._events.emit(
            "tool_call",
            **vars(call),
            scope=self.toolbox.scope_of(call.name),
            decision=result.decision,
            result=result.text,
            is_error=result.is_error,
            seconds=round(self._budget.seconds - began, 3),
        )
        return result
