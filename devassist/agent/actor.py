"""Running the calls of one turn. Each gets one result, whatever happens."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from ..events.types import EditsRecorded, Event, FeedbackGiven, ToolEnded, ToolStarted
from ..guard.budget import LimitReached
from ..guard.repeats import Repeats
from ..messages import Message, ToolCall
from ..project.patch import packed, unpacked
from ..tools.run_context import RunContext
from ..tools.toolbox import Toolbox, ToolResult, failure
from .state import State

CUT_OFF = "Your reply was cut off, so nothing in it was done. Send less: a smaller edit, say."
HASTY = "A call of this turn failed, so the task is not finished. Deal with it, then finish."
ENDINGS = ("finish", "give_up")
NEVER_MADE = ("cut_off", "limit")
"""The decisions on calls that a replay turns away before it looks at the record."""
REPEATED = "You made this call before, with the same result. Do something else, or the run ends."


class RecordedCalls:
    """What a journal's tool calls gave, for the tools that a replay cannot repeat."""

    def __init__(self, events: Sequence[Event] = ()) -> None:
        self._by_tool: dict[str, deque[tuple[ToolEnded, EditsRecorded | None]]] = defaultdict(deque)
        self.used = {e.name for e in events if isinstance(e, ToolEnded) and e.decision == "allowed"}
        """The tools that were let run."""
        self.let_every_claim_stand = bool(events) and not any(
            isinstance(event, FeedbackGiven) and HASTY in event.text for event in events
        )
        """Then so must a replay, whatever failed in the turn: the record has no further reply."""
        edits = None
        for event in events:
            if isinstance(event, EditsRecorded):
                edits = event
            elif isinstance(event, ToolEnded) and event.decision not in NEVER_MADE:
                self._by_tool[event.name].append((event, edits))
                edits = None

    def play(self, name: str, context: RunContext) -> ToolResult | None:
        """Make the edits of the tool's next recorded call, and give its result, if they are known."""
        if not (calls := self._by_tool[name]):
            return None
        call, edits = calls.popleft()
        if edits:
            context.doubt = edits.doubt
            context.environment.workspace.lay_over(unpacked(edits.changes))
        if edits or call.is_error or call.scope == "read":
            return ToolResult(call.result, call.is_error, call.decision)
        return None


class ToolActor:
    """Runs a turn's calls with the run's tools."""

    def __init__(
        self,
        toolbox: Toolbox,
        context: RunContext,
        after_an_edit: Callable[[], str] = str,
        recorded: RecordedCalls | None = None,
    ) -> None:
        self.toolbox, self.context, self._after_an_edit = toolbox, context, after_an_edit
        self._recorded = recorded or RecordedCalls()
        self._budget, self._events = context.environment.time_budget.budget, context.events

    def act(self, state: State, trusts_the_claim: bool) -> str:
        """Run the reply's calls, add their results to the history, and return any warning."""
        self.context.claim = None
        steps, has_failed = [], False
        for call, recorded in zip(state.reply.calls, state.history[-1].calls, strict=True):
            text, is_error, _ = self._result_of(call, state)
            scope = self.toolbox.scope_of(call.name)
            # Where the tests judge, only a lost edit shows that the model spoke too soon.
            has_failed |= is_error and (
                scope != "control" if trusts_the_claim else scope == "write"
            )
            state.history.append(
                Message(role="tool", text=text, answers=recorded, is_error=is_error)
            )
            steps.append((call.name, call.arguments, text, self.context.environment.fingerprint()))
        state.claim = self.context.claim
        has_finished = state.claim and not state.claim.gave_up
        is_hasty = has_failed and has_finished and not self._recorded.let_every_claim_stand
        if is_hasty:
            state.claim = None
        if state.claim:
            return ""  # Rejections have a count of their own.
        finding = Repeats(state.repeats).note_turn(steps)
        if finding == "looping":
            state.limit = state.limit or "loop_detected"
        if not steps:
            return CUT_OFF
        notes = [HASTY] if is_hasty else []
        if finding == "repeated":
            notes.append(REPEATED)
        return "\n".join(notes)

    def _count(self, call: ToolCall) -> None:
        try:
            self._budget.take_tool_call()
        except LimitReached:
            # Past the cap the model may still stop, or an answer already paid for is lost.
            if call.name not in ENDINGS:
                raise

    def _result_of(self, call: ToolCall, state: State) -> ToolResult:
        """Run one call, or take its result from the record, and emit its events."""
        self._events.emit(ToolStarted(**vars(call)))
        began, revision = self._budget.seconds, self.context.environment.revision
        tool = self.toolbox.offered.get(call.name)
        is_reproducible = tool is None or tool.is_reproducible
        try:
            if state.reply.cut_off:
                result = failure(CUT_OFF, "cut_off")
            else:
                self._count(call)
                recorded = None if is_reproducible else self._recorded.play(call.name, self.context)
                result = recorded or self.toolbox.call(call, self.context)
        except LimitReached as limit:
            state.limit = limit.reason
            result = failure(f"not done, because the run reached {limit.reason}", "limit")
        if self.context.environment.revision != revision and (note := self._after_an_edit()):
            result = result._replace(text=f"{result.text}\n{note}")
        if not (is_reproducible or result.is_error or self.toolbox.scope_of(call.name) == "read"):
            changes = packed(self.context.environment.patch())
            self._events.emit(EditsRecorded(changes=changes, doubt=self.context.doubt))
        self._events.emit(
            ToolEnded(
                **vars(call),
                scope=self.toolbox.scope_of(call.name),
                decision=result.decision,
                result=result.text,
                is_error=result.is_error,
                seconds=round(self._budget.seconds - began, 3),
            )
        )
        return result
