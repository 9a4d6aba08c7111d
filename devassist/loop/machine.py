"""The loop. Each phase does its work and names the next."""

import hashlib
import time
from collections.abc import Callable

from ..events import Events
from ..models.client import ModelClient
from ..models.protocol import Message, ToolCall
from ..models.replies import as_history
from ..result import Status
from ..text import counted
from ..tools.run_context import Claim, RunContext
from ..tools.toolbox import Toolbox, ToolResult, failure
from ..verify.proof import Verdict
from .goals import Goal
from .state import Phase, State

MAX_REJECTIONS = 3
REPEATS_TO_WARN, REPEATS_TO_STOP = 2, 4
CUT_OFF = "Your reply was cut off, so nothing in it was done. Send less: a smaller edit, say."
REPEATED = "You made this call before, with the same result. Do something else, or the run ends."


class Loop:
    def __init__(
        self,
        goal: Goal,
        model: ModelClient,
        toolbox: Toolbox,
        context: RunContext,
        events: Events,
        max_iterations: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.goal, self.model, self.toolbox, self.context = goal, model, toolbox, context
        self.events, self.max_iterations, self.clock = events, max_iterations, clock

    def run(self, state: State) -> None:
        phases = {
            Phase.PERCEIVE: self.perceive,
            Phase.PLAN: self.plan,
            Phase.ACT: self.act,
            Phase.OBSERVE: self.observe,
            Phase.REFLECT: self.reflect,
            Phase.ADAPT: self.adapt,
        }
        self.events.emit("phase_transition", previous=None, phase=state.phase, iterations=0)
        while state.phase in phases:
            previous, state.phase = state.phase, phases[state.phase](state)
            self.events.emit(
                "phase_transition",
                previous=previous,
                phase=state.phase,
                iterations=state.iterations,
            )

    def perceive(self, state: State) -> Phase:
        if verdict := self.goal.settled_without_a_model():
            state.best = state.latest = verdict
            return Phase.DONE
        self.model.warm_up()
        briefing = self.goal.briefing() if self.model.chosen.provider.reads_text else ""
        state.history = [Message(role="user", text=briefing)]
        self.events.emit("briefing", text=briefing)
        return Phase.PLAN

    def plan(self, state: State) -> Phase:
        state.claim = self.context.claim = None
        self.tell(state, f"[{counted(self.max_iterations - state.iterations, 'turn')} left]")
        state.reply = self.model.next_reply(self.goal.system, state.history, self.toolbox.specs)
        state.iterations += 1
        state.history.append(as_history(state.reply))
        if state.reply.calls or state.reply.cut_off:
            return Phase.ACT
        state.claim = Claim(state.reply.text.strip())
        return Phase.REFLECT

    def act(self, state: State) -> Phase:
        fingerprints = set()
        for call, recorded in zip(state.reply.calls, state.history[-1].calls, strict=True):
            text, is_error = self.result_of(call, state)
            state.history.append(
                Message(role="tool", text=text, answers=recorded, is_error=is_error)
            )
            same = (call.name, call.arguments, text, self.context.revision)
            fingerprints.add(hashlib.sha256(ascii(same).encode()).hexdigest())
        if not state.reply.calls:
            self.tell(state, CUT_OFF)
        state.claim = self.context.claim
        self.notice_repeats(state, ",".join(sorted(fingerprints)))
        return Phase.OBSERVE

    def observe(self, state: State) -> Phase:
        if state.claim or self.is_at_a_limit(state):
            return Phase.REFLECT
        if self.context.revision != state.observed_revision:
            state.observed_revision = self.context.revision
            if self.model.chosen.provider.reads_text:
                self.tell(state, self.goal.after_edits())
        return Phase.PLAN

    def reflect(self, state: State) -> Phase:
        verdict = state.latest = self.goal.check(state.claim)
        state.best = max(filter(None, (verdict, state.best)), key=_merit)
        self.events.emit(
            "verification",
            status=verdict.status,
            reason=verdict.reason,
            explanation=verdict.explanation,
            changed=[change.path for change in verdict.patch],
            tests=verdict.tests and vars(verdict.tests.after),
        )
        return Phase.DONE if verdict.is_accepted else Phase.ADAPT

    def adapt(self, state: State) -> Phase:
        verdict, claim = state.latest, state.claim
        assert verdict
        if not claim or claim.gave_up or verdict.is_final:
            return Phase.ESCALATED
        state.rejections += 1
        if state.rejections >= MAX_REJECTIONS or self.is_at_a_limit(state):
            return Phase.ESCALATED
        state.observed_revision = self.context.revision
        self.tell(state, f"Rejected. {verdict.explanation}\n{verdict.evidence}".strip())
        return Phase.PLAN

    def result_of(self, call: ToolCall, state: State) -> ToolResult:
        self.events.emit("tool_started", name=call.name, arguments=call.arguments[:2000])
        began = self.clock()
        result = failure(CUT_OFF) if state.reply.cut_off else self.toolbox.call(call, self.context)
        state.tool_calls += 1
        self.events.emit(
            "tool_call",
            **vars(call),
            result=result.text,
            is_error=result.is_error,
            seconds=round(self.clock() - began, 3),
        )
        return result

    def notice_repeats(self, state: State, fingerprint: str) -> None:
        """A turn repeats when it makes the same calls, with the same results, on the same files."""
        if state.claim:
            return  # Rejections have a count of their own.
        count = state.repeats[fingerprint] = state.repeats.get(fingerprint, 0) + 1
        if count >= REPEATS_TO_STOP:
            state.limit = "loop_detected"
        elif count >= REPEATS_TO_WARN:
            self.tell(state, REPEATED)

    def is_at_a_limit(self, state: State) -> bool:
        if state.iterations >= self.max_iterations:
            state.limit = state.limit or "max_iterations"
        return state.limit is not None

    def tell(self, state: State, text: str) -> None:
        if text:
            state.tell(text)
            self.events.emit("feedback", text=text)


def _merit(verdict: Verdict) -> tuple[bool, bool, bool, int, bool]:
    worth_keeping = verdict.status in (Status.PARTIAL, Status.UNVERIFIED)
    fixed = len(verdict.tests.fixed) if verdict.tests and worth_keeping else 0
    return verdict.is_accepted, verdict.is_final, worth_keeping, fixed, bool(verdict.patch)
