"""One guarded run, as `Guard.run`, the guarded clients and the adapters drive it.

with guard._new_run() as run:
    while run.begin_attempt():
        with run.stoppable():
            run.judge(agent(run.context))
return run.result()
"""

import contextlib
import itertools
import logging
import queue
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, Self

from ...events.bus import Events
from ...events.types import (
    Decision,
    Event,
    GuardEnded,
    GuardEnding,
    GuardStarted,
    ToolEnded,
    ToolStarted,
    Warned,
)
from ...telemetry.setup import tracing_for_a_library
from ...util.errors import ToolError, UsageError
from ..breaker import Breaker, BreakerOpen
from ..budget import Budget, LimitReached
from ..verifiers import VerificationFailed, feedback_of
from .deadlock import STALLED_SECONDS, caller
from .model_calls import ModelCall, ModelCalls, PlannedCall
from .output_checks import OutputChecks
from .refusals import REFUSALS_TO_IGNORE, Runaway, refusal_in
from .result import GuardResult, GuardUsage
from .rules import Rules

STATUSES = {
    "completed": "done",
    "interrupted": "done",
    "cancelled": "done",
    "verifier_rejected": "not_fixed",
    "breaker_open": "not_fixed",
}
"""The status in events and traces, by stop reason. Any other is a limit, ours or a framework's."""
log = logging.getLogger("devassist.guard")


class GuardedRun:
    """The budget, events, attempts and result of one run under a `Guard`."""

    def __init__(
        self,
        rules: Rules,
        breakers: Mapping[str, Breaker],
        listener: Callable[[dict[str, Any]], None] | None,
        running: set["GuardedRun"],
    ) -> None:
        self.rules, self.breakers = rules, breakers
        self.budget, self.events = Budget(rules.limits), Events(_log_warnings)
        self.context: Any = None
        """What verifiers are given."""
        self.attempt = 0
        self.retry_feedback: str | None = None
        self.model_calls = ModelCalls(rules, self.budget, self.events)
        self._listener, self._running = listener, running
        self._exits = contextlib.ExitStack()
        self._checks = OutputChecks(rules, self.budget, self.events)
        self._ending: str | None = None
        self._cap: str | None = None
        self.refusals: dict[object, int] = {}
        self._tool_ids = itertools.count(1)
        self._result: GuardResult[Any] | None = None

    def __enter__(self) -> Self:
        tracer = self._exits.enter_context(tracing_for_a_library(self.events.warn))
        self.events.listeners += filter(None, [tracer, self._listener and self._tell_listener])
        self.events.emit(GuardStarted(run=secrets.token_hex(8), command="guard"))
        for warning in self.rules.warnings:
            self.events.warn(warning)
        self._running.add(self)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._running.discard(self)
        with self._exits:
            for call in self.model_calls.in_flight.copy():
                call.broke_off("the run ended first")
            self._result = result = GuardResult(
                output=self._checks.output,
                stop_reason=self._cap or self._ending or "verifier_rejected",
                usage=self.usage,
                attempts=self.attempt,
                verifiers=self._checks.outcomes,
                warnings=self.events.warnings,
            )
            status = "error" if kind else STATUSES.get(result.stop_reason, "limit")
            reason = "exception" if kind else result.stop_reason
            self.events.emit(
                GuardEnded(
                    result=GuardEnding(status=status, reason=reason, usage=vars(result.usage))
                )
            )

    def result(self) -> GuardResult[Any]:
        """How the run ended, once it has been left. In strict mode a rejection is raised."""
        assert self._result
        is_unfinished = self._result.stop_reason in ("interrupted", "cancelled")
        if self.rules.strict and not is_unfinished and feedback_of(self._checks.outcomes):
            raise VerificationFailed(self._checks.outcomes, self._result)
        return self._result

    @property
    def usage(self) -> GuardUsage:
        """What the run has used so far."""
        budget = self.budget
        return GuardUsage(
            input_tokens=budget.input_tokens,
            output_tokens=budget.output_tokens,
            cost_usd=budget.cost_usd,
            model_calls=self.model_calls.made,
            tool_calls=budget.tool_calls,
            seconds=round(budget.seconds, 3),
        )

    def begin_attempt(self) -> bool:
        """Start the next attempt. Returns False if the run is over."""
        if self._ending or self._cap or self.attempt >= self.rules.max_attempts:
            return False
        with self.stoppable():
            self.budget.seconds_left()
            self.attempt += 1
        return not self._cap

    def end(self, reason: str, output: object = None) -> None:
        """End the run for a framework's own reason. `output` is kept, though no verifier saw it."""
        self._ending = reason
        if output is not None:
            self._checks.keep(output)

    @contextlib.contextmanager
    def stoppable(self) -> Iterator[None]:
        """Turn our own refusals into the run's ending, however a framework has wrapped them."""
        try:
            yield
        except BaseException as error:
            if (refusal := refusal_in(error)) is None:
                raise
            if isinstance(refusal, BreakerOpen):
                self._ending = "breaker_open"
            elif isinstance(refusal, LimitReached):
                self.note_cap(refusal.reason)

    @contextlib.asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Cancel what is inside at the time cap, and raise `LimitReached`."""
        import asyncio

        try:
            async with asyncio.timeout(self.seconds_left()) as timer:
                yield
        except TimeoutError:
            if not timer.expired():
                raise
            raise self.refused(LimitReached("max_seconds")) from None

    def begin_model_call(self, planned: PlannedCall) -> ModelCall:
        """Reserve a model call, waiting while calls in flight hold the room."""
        calls, since = self.model_calls, time.monotonic()
        # Unlike an `Event`, this queue is safe to signal from a dropped stream's `__del__`.
        woken: queue.SimpleQueue[None] = queue.SimpleQueue()
        with self._refusing(), calls.notifying(lambda: woken.put(None)):
            while not (call := calls.try_to_begin(planned, since, is_async=False)):
                with contextlib.suppress(queue.Empty):
                    woken.get(timeout=self._longest_sleep())
        return call

    async def begin_model_call_async(self, planned: PlannedCall) -> ModelCall:
        """`begin_model_call`, for a task."""
        import asyncio

        calls, since = self.model_calls, time.monotonic()
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        with self._refusing(), calls.notifying(lambda: loop.call_soon_threadsafe(woken.set)):
            while not (call := calls.try_to_begin(planned, since, is_async=True)):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._longest_sleep()):
                        await woken.wait()
                woken.clear()
        return call

    def _longest_sleep(self) -> float:
        """How long a waiting call sleeps if no call ends. One that stalls wakes nobody."""
        return min(STALLED_SECONDS / 4, self.budget.seconds_left())

    @contextlib.contextmanager
    def tool_call(self, name: str) -> Iterator[None]:
        """Count one tool call, behind its breaker.

        Entering raises `LimitReached` or `BreakerOpen`.
        """
        call_id = f"tool-{next(self._tool_ids)}"
        began, is_error = self.budget.seconds, True
        decision: Decision = "limit"
        self.events.emit(ToolStarted(id=call_id, name=name))
        try:
            with self._refusing():
                self.budget.take_tool_call()
            decision = "breaker_open"
            with self.breakers[name].calling(ignoring=(ToolError, LimitReached)):
                decision = "allowed"
                yield
            is_error = False
        finally:
            seconds = round(self.budget.seconds - began, 3)
            self.events.emit(
                ToolEnded(
                    id=call_id, name=name, decision=decision, is_error=is_error, seconds=seconds
                )
            )

    def judge(self, output: object, answer: str | None = None) -> None:
        """Run the verifiers. They read `answer`, which by default is the output as text or JSON."""
        self._decide(self._checks.feedback_on(output, answer, self.context))

    async def judge_async(self, output: object, answer: str | None = None) -> None:
        """`judge`, for a task."""
        self._decide(await self._checks.feedback_on_async(output, answer, self.context))

    def _decide(self, feedback: str | None) -> None:
        self.retry_feedback = feedback
        self._ending = None if feedback else "completed"

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        if self._result:
            raise UsageError("this guarded run is over; its context cannot make calls")
        try:
            yield
        except LimitReached as limit:
            raise self.refused(limit) from None

    def note_cap(self, cap: str | None) -> None:
        """Record that a cap was met. The result names the first."""
        self._cap = self._cap or cap

    def cannot_bound(self, what: str) -> None:
        """Refuse, under `max_cost`, or else warn of a request that may cost more than it reserves."""
        if self.rules.needs_prices:
            raise UsageError(f"max_cost cannot be kept with {what}, whose cost has no known bound")
        self.events.warn(f"The cost of {what} has no known bound, so a call may pass a cap.")

    def seconds_left(self) -> float:
        """The time left. Raises `LimitReached` if there is none."""
        try:
            return self.budget.seconds_left()
        except LimitReached as limit:
            raise self.refused(limit) from None

    def refused(self, limit: LimitReached) -> BaseException:
        """Record a refusal, which the agent may catch, and return the exception to raise."""
        self.note_cap(limit.reason)
        me = caller()
        self.refusals[me] = self.refusals.get(me, 0) + 1
        return Runaway(limit.reason) if self.refusals[me] > REFUSALS_TO_IGNORE else limit

    def _tell_listener(self, event: Event) -> None:
        assert self._listener
        try:
            self._listener(event.to_dict())
        except Exception as error:
            self.events.warn(f"on_event raised {type(error).__name__}.")


def _log_warnings(event: Event) -> None:
    if isinstance(event, Warned):
        log.warning("%s", event.message)
