"""The agent's loop. Each phase does its work and names the next."""

from collections.abc import Callable

from ..events.types import Briefed, Climbed, FeedbackGiven, KnownFixTried, PhaseChanged
from ..guard.budget import LimitReached
from ..memory.service import KnownFix
from ..messages import ContextOverflow, Message, ProviderError
from ..models.replies import as_history
from ..project.patch import packed
from ..proof.verdict import Verdict
from ..result import Status
from ..tools.run_context import Claim, RunContext
from ..util.text import clip, counted
from .acceptance import Judge
from .goals import Goal
from .ladder import Ladder, account_of
from .protocols import Actor, Memory, OnlyFixes
from .state import Phase, State

MAX_REJECTIONS = 3
OWN_TURNS = "Your own earlier turns, which no longer fit your context."
REMEMBERED = "The fix of run {run} works for this failure too. (--no-memory looks for another.)"
WEAK = "The tests pass, but the evidence for the edit is weak: {doubt}."
RAN_OUT = (
    "Your reply ended before a whole call or answer, so nothing was done. Thinking counts toward"
    " its limit, as writing does. Take one small step now, such as a call that tests your best guess."
)
SHORT_BRIEFING_CHARACTERS = 4000
SHORT_REPLY_TOKENS = 2048  # Some servers count the reply's limit toward the context.


class Loop:
    """The state machine that takes a run from its briefing to a verdict."""

    def __init__(
        self,
        goal: Goal,
        ladder: Ladder,
        actor: Actor,
        judge: Judge,
        context: RunContext,
        memory: Memory | None = None,
        checkpoint: Callable[[State], None] = lambda _: None,
    ) -> None:
        self.goal, self.ladder, self.events = goal, ladder, context.events
        self.actor, self.judge, self.context = actor, judge, context
        self.memory, self.checkpoint = OnlyFixes() if memory is None else memory, checkpoint

    def run(self, state: State) -> None:
        """Go from the state's phase until the run is done or escalated."""
        phases = {
            Phase.PERCEIVE: self.perceive,
            Phase.PLAN: self.plan,
            Phase.ACT: self.act,
            Phase.OBSERVE: self.observe,
            Phase.REFLECT: self.reflect,
            Phase.ADAPT: self.adapt,
        }
        if state.messages and not self.ladder.model(state):
            self.hand_to_a_model(state)
        while True:
            self.events.emit(PhaseChanged(phase=state.phase, iterations=state.iterations))
            if state.phase not in phases:
                return
            if state.phase is Phase.PLAN and not state.has_asked:
                self.ask(state)
            self.checkpoint(state)
            try:
                state.phase = phases[state.phase](state)
            except LimitReached as limit:
                if not state.history:
                    raise  # Not even the baseline is known, so there is nothing to check.
                state.limit, state.phase = limit.reason, Phase.REFLECT

    def hand_to_a_model(self, state: State) -> None:
        """Pass over the planners, which cannot read what the user has added."""
        patch, title = self.goal.environment.patch(), "A search was made."
        state.attempts.append(account_of(title, [], patch, is_kept=True))
        state.phase, state.rung = Phase.PERCEIVE, 0
        while not self.ladder.model(state):
            state.next_rung()

    def perceive(self, state: State) -> Phase:
        """Brief the model, unless the run can be settled without one."""
        if model := self.ladder.model(state):
            model.warm_up()
        if not (state.history or state.is_follow_up) and (verdict := self.settled(state)):
            state.best = state.latest = verdict
            return Phase.DONE if verdict.is_accepted else Phase.ESCALATED
        briefing = self.briefing() if model else ""
        briefing += "".join(f"\n\n# Already tried\n{attempt}" for attempt in state.attempts)
        if state.overflowed and len(state.history) == 1:  # The briefing alone was too long.
            briefing = clip(briefing, min(SHORT_BRIEFING_CHARACTERS, len(briefing) // 2))
        state.history = [Message(role="user", text=briefing)]
        state.messages = []  # The request holds them.
        state.observed_revision = self.goal.environment.revision
        self.events.emit(Briefed(text=briefing))
        return Phase.PLAN

    def plan(self, state: State) -> Phase:
        """Take one turn."""
        state.claim, state.has_asked = None, False
        try:
            state.reply = self.ladder.planner(state).plan(state)
        except ProviderError as error:
            if isinstance(error, ContextOverflow) and not state.overflowed:
                return self.start_over(state)
            if self.ladder.can_climb(state):
                return self.climb(state, f"failed ({error})")
            raise
        state.iterations, state.overflowed = state.iterations + 1, False
        state.history.append(as_history(state.reply))
        self.context.is_doubt_unread = False
        if state.reply.calls or state.reply.cut_off:
            return Phase.ACT
        state.claim = Claim(state.reply.text.strip())
        return Phase.REFLECT

    def act(self, state: State) -> Phase:
        """Run the turn's calls."""
        warning = self.actor.act(state, self.goal.trusts_the_claim)
        self.tell(state, warning if state.reply.calls else RAN_OUT)
        return Phase.OBSERVE

    def observe(self, state: State) -> Phase:
        """Tell the model what its edits did to the tests, unless it is time for a verdict."""
        if state.messages:  # The turn was made before the user spoke.
            state.claim = None
        if state.claim or self.is_at_a_limit(state) or self.ladder.has_stalled(state):
            return Phase.REFLECT
        if self.goal.environment.revision != state.observed_revision:
            state.observed_revision = self.goal.environment.revision
            if self.ladder.model(state):
                self.tell(state, self.goal.after_edits())
        return Phase.PLAN

    def reflect(self, state: State) -> Phase:
        """Give a verdict on the work so far."""
        verdict = self.judged(state)
        state.note(verdict)
        return Phase.DONE if verdict.is_accepted else Phase.ADAPT

    def adapt(self, state: State) -> Phase:
        """Deal with a rejection: feed it back, climb the ladder, or stop."""
        verdict = state.latest
        assert verdict
        if state.claim and not state.claim.gave_up:
            state.rejections += 1
        setback = None if verdict.is_final else self.setback(state)
        if setback and self.ladder.can_climb(state):
            return self.climb(state, setback)
        if setback or verdict.is_final or self.is_at_a_limit(state):
            return Phase.ESCALATED
        state.observed_revision = self.goal.environment.revision
        opening = "Rejected." if state.claim else "Not done yet."
        self.tell(state, f"{opening} {verdict.explanation}\n{verdict.evidence}".strip())
        return Phase.PLAN

    def settled(self, state: State) -> Verdict | None:
        """The verdict if no model is needed: there is nothing to do, or a known fix works again."""
        if verdict := self.goal.settled_without_a_model():
            return verdict
        environment = self.goal.environment
        may_repair = self.goal.is_a_repair and environment.may_change
        if not may_repair:
            return None
        for known in self.memory.known_fixes():
            self.events.emit(KnownFixTried(run=known.run, changes=packed(known.patch)))
            environment.workspace.lay_over(known.patch)
            state.claim, state.is_remembered = Claim(REMEMBERED.format(run=known.run)), True
            if (verdict := self.judged(state, known)).is_accepted:
                return verdict
            environment.workspace.revert()
            state.claim, state.is_remembered = None, False
        return None

    def briefing(self) -> str:
        """The goal's briefing, with what memory recalls of earlier runs."""
        briefing, recalled = self.goal.briefing(), self.memory.recall()
        if doubt := self.context.doubt:  # The history that told of it is gone, and the edit is not.
            briefing += f"\n\n# The edit in place\n{WEAK.format(doubt=doubt)}"
        return f"{briefing}\n\n# From earlier runs\n{recalled}" if recalled else briefing

    def ask(self, state: State) -> None:
        """Finish the next request with any news and the turns left.

        It precedes the checkpoint, which then holds the request as it is sent.
        """
        turns = counted(self.ladder.max_iterations - state.iterations, "turn")
        for text in state.messages:
            state.add_from_user(text)
            self.events.emit(FeedbackGiven(text=text))
        for text in (*state.news, f"[{turns} left]"):
            self.tell(state, text)
        state.news, state.messages, state.has_asked = [], [], True

    def judged(self, state: State, known: KnownFix | None = None) -> Verdict:
        """Get the judge's verdict, and tell the listeners and the memory of it."""
        verdict = self.unless_doubted(self.judge.verdict(state), state)
        verdict = self.unless_unfinished(verdict, state)
        self.events.emit(verdict.as_event())
        self.memory.note_verdict(verdict, known)
        return verdict

    def unless_doubted(self, verdict: Verdict, state: State) -> Verdict:
        """Hold a patch that rests on weak evidence, unless a model that can read stands by it."""
        is_doubted = verdict.is_accepted and verdict.patch and self.context.doubt
        if not is_doubted or self.is_vouched_for(state):
            return verdict
        why = WEAK.format(doubt=self.context.doubt)
        is_final = not self.ladder.can_climb(state)
        return verdict.held_for_a_person("weak_evidence", why, is_final)

    def unless_unfinished(self, verdict: Verdict, state: State) -> Verdict:
        """Hold a follow-up that the model did not finish: the tests passed before it, too."""
        has_finished = state.claim and not state.claim.gave_up
        if has_finished or not (verdict.is_accepted and state.is_follow_up):
            return verdict
        why = "The tests accept the patch, but the model did not finish what you added."
        return verdict.held_for_a_person("follow_up_unfinished", why, is_final=False)

    def is_vouched_for(self, state: State) -> bool:
        """Whether a language model finished, in a turn after the one that raised the doubt."""
        has_finished = state.claim and not state.claim.gave_up
        return bool(has_finished and self.ladder.model(state) and not self.context.is_doubt_unread)

    def setback(self, state: State) -> str | None:
        """Why this rung can go no further, where another might."""
        if state.limit:
            ends = {"loop_detected": "kept repeating itself", "max_cost": "costs more than is left"}
            return ends.get(state.limit)
        if state.claim and state.claim.gave_up:
            return "gave up"
        if state.latest and state.latest.reason == "weak_evidence":
            return "found only weak evidence"
        if state.rejections >= MAX_REJECTIONS:
            return f"was rejected {MAX_REJECTIONS} times"
        return "used its share of the turns" if self.ladder.has_stalled(state) else None

    def climb(self, state: State, setback: str) -> Phase:
        """Hand the run to the next rung, with an account of this one's attempt."""
        left, patch = self.ladder.planner(state).spec, self.goal.environment.patch()
        verdict = state.latest if state.phase is Phase.ADAPT else None
        is_refused = verdict and verdict.status is Status.NOT_FIXED
        # A guess that turns the tests green would hide the failure from the next model.
        is_useless = self.goal.is_a_repair and (is_refused or self.context.doubt)
        is_useless = is_useless and not state.is_follow_up  # The earlier fix would go with it.
        if is_useless:
            self.goal.environment.workspace.revert()
            self.context.doubt = ""
        findings = [state.claim.text if state.claim else "", verdict.explanation if verdict else ""]
        if state.iterations > state.rung_began:
            state.attempts.append(account_of(f"{left} {setback}.", findings, patch, not is_useless))
        state.next_rung()
        self.events.emit(Climbed(left=left, cause=setback, model=self.ladder.planner(state).spec))
        return Phase.PERCEIVE

    def start_over(self, state: State) -> Phase:
        """Begin the history again, after it overflowed the model's context."""
        if len(state.history) > 1:
            others = [attempt for attempt in state.attempts if not attempt.startswith(OWN_TURNS)]
            state.attempts = [
                *others,
                account_of(OWN_TURNS, [], self.goal.environment.patch(), True),
            ]
        elif model := self.ladder.model(state):
            model.max_reply_tokens = min(model.max_reply_tokens, SHORT_REPLY_TOKENS)
        state.overflowed, state.repeats = True, {}
        self.events.warn("The model's context overflowed, so it starts again from a new briefing.")
        return Phase.PERCEIVE

    def is_at_a_limit(self, state: State) -> bool:
        """Whether a limit has been reached. It notes the end of the turns in the state."""
        if state.iterations >= self.ladder.max_iterations:
            state.limit = state.limit or "max_iterations"
        return state.limit is not None

    def tell(self, state: State, text: str) -> None:
        """Add the harness's own words to the model's next request."""
        if text:
            state.tell(text)
            self.events.emit(FeedbackGiven(text=text))
