"""One guarded run, as `Guard.run`, the guarded clients and the adapters drive it.

with guard._session() as session:
    while session.begin_attempt():
        with session.stoppable():
            session.judge(agent(session.context))
return session.result()
"""

import contextlib
import dataclasses
import itertools
import json
import logging
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, Self

from ..errors import ToolError, UsageError
from ..events import Event, Events, Listener
from ..telemetry.switch import tracing_for_a_library
from .breaker import Breaker, BreakerOpen
from .budget import Budget, LimitReached
from .metering import POLL_SECONDS, Meter, ModelCall, caller
from .outcome import GuardResult, GuardUsage
from .rules import Rules
from .verifiers import (
    Candidate,
    VerificationFailed,
    Verifier,
    VerifierOutcome,
    feedback_of,
    outcome_of_async,
    verify,
)

REFUSALS_TO_IGNORE = 200
log = logging.getLogger("devassist.guard")


class Runaway(BaseException):
    """For an agent that catches every `Exception` and would try again for ever."""


class Session:
    def __init__(
        self,
        rules: Rules,
        breakers: Mapping[str, Breaker],
        listener: Listener | None,
        store_faults: deque[str],
    ) -> None:
        self.rules, self.breakers = rules, breakers
        self.budget, self.events = Budget(rules.limits), Events(_log_warnings)
        self.context: Any = None
        """What verifiers are given."""
        self.attempt = 0
        self.retry_feedback: str | None = None
        self._meter = Meter(rules, self.budget, self.events)
        self._listener, self._store_faults = listener, store_faults
        self._exits = contextlib.ExitStack()
        self._output: Any = None
        self._outcomes: list[VerifierOutcome] = []
        self._ending: str | None = None
        self._cap: str | None = None
        self._refusals: dict[object, int] = {}
        self._tool_ids = itertools.count(1)
        self._result: GuardResult[Any] | None = None

    def __enter__(self) -> Self:
        tracer = self._exits.enter_context(tracing_for_a_library(self.events.warn))
        self.events.listeners += filter(None, [tracer, self._listener and self._tell_listener])
        self.events.emit("run_started", run=secrets.token_hex(8), command="guard")
        for warning in self.rules.warnings:
            self.events.warn(warning)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        with self._exits:
            for call in list(self._meter.open_calls):
                call.broke_off("the run ended first")
            self._result = result = GuardResult(
                output=self._output,
                stop_reason=self._cap or self._ending or "verifier_rejected",
                usage=self.usage,
                attempts=self.attempt,
                verifiers=self._outcomes,
                warnings=self.events.warnings,
            )
            status = (
                "error" if kind else "done" if result.ok else "limit" if self._cap else "not_fixed"
            )
            ending = {"status": status, "reason": "exception" if kind else result.stop_reason}
            self.events.emit("loop_complete", result=ending | {"usage": vars(result.usage)})

    def result(self) -> GuardResult[Any]:
        """Once the session has been left."""
        assert self._result
        if self.rules.strict and feedback_of(self._outcomes):
            raise VerificationFailed(self._outcomes, self._result)
        return self._result

    @property
    def usage(self) -> GuardUsage:
        budget = self.budget
        return GuardUsage(
            input_tokens=budget.input_tokens,
            output_tokens=budget.output_tokens,
            cost_usd=budget.cost_usd,
            model_calls=self._meter.calls,
            tool_calls=budget.tool_calls,
            seconds=round(budget.seconds, 3),
        )

    def begin_attempt(self) -> bool:
        if self._ending or self._cap or self.attempt >= self.rules.max_attempts:
            return False
        with self.stoppable():
            self.budget.seconds_left()
            self.attempt += 1
        return not self._cap

    def end(self, reason: str, output: object = None) -> None:
        """For a framework's own ways of stopping. `output` is kept, though no verifier saw it."""
        self._ending = reason
        if output is not None:
            self._output, self._outcomes = output, []

    @contextlib.contextmanager
    def stoppable(self) -> Iterator[None]:
        """Our own refusals end the run quietly, however a framework has wrapped them."""
        try:
            yield
        except BaseException as error:
            if (refusal := refusal_in(error)) is None:
                raise
            if isinstance(refusal, BreakerOpen):
                self._ending = "breaker_open"
            elif isinstance(refusal, LimitReached):
                self._cap = self._cap or refusal.reason

    @contextlib.asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Cancels what is inside at the time cap."""
        import asyncio

        try:
            async with asyncio.timeout(self.budget.seconds_left()) as timer:
                yield
        except TimeoutError:
            if not timer.expired():
                raise
            raise self.refused(LimitReached("max_seconds")) from None

    def begin_model_call(
        self,
        provider: str,
        model: str,
        input_tokens: int,
        output_tokens: int | None,
        least: int = 0,
    ) -> ModelCall:
        """`provider` is a genai-prices id, or empty. `input_tokens` must be no underestimate.

        The reply's limit may be lowered to fit, but not below `least`.
        """
        asked = provider, model, input_tokens, output_tokens, least, time.monotonic()
        with self._refusing():
            while not (call := self._meter.try_to_begin(*asked)):
                time.sleep(POLL_SECONDS)
        return call

    async def begin_model_call_async(
        self,
        provider: str,
        model: str,
        input_tokens: int,
        output_tokens: int | None,
        least: int = 0,
    ) -> ModelCall:
        import asyncio

        asked = provider, model, input_tokens, output_tokens, least, time.monotonic()
        with self._refusing():
            while not (call := self._meter.try_to_begin(*asked)):
                await asyncio.sleep(POLL_SECONDS)
        return call

    @contextlib.contextmanager
    def tool_call(self, name: str) -> Iterator[None]:
        """Around one call of a tool. Entering raises `LimitReached` or `BreakerOpen`."""
        fields = {"id": f"tool-{next(self._tool_ids)}", "name": name}
        began, decision, is_error = self.budget.seconds, "limit", True
        self.events.emit("tool_started", **fields)
        try:
            with self._refusing():
                self.budget.take_tool_call()
            decision = "breaker_open"
            with self.breakers[name].calling(ignoring=(ToolError, LimitReached)):
                decision = "allowed"
                yield
            is_error = False
        finally:
            while self._store_faults:
                self.events.warn(self._store_faults.pop())
            seconds = round(self.budget.seconds - began, 3)
            self.events.emit(
                "tool_call", **fields, decision=decision, is_error=is_error, seconds=seconds
            )

    def judge(self, output: object, answer: str | None = None) -> None:
        """`answer` is the text that verifiers read; by default, the output as text or JSON."""
        candidate = self._candidate(output, answer)
        for verifier in self.rules.verifiers:
            began = self._begin_check(verifier)
            (outcome,) = verify([verifier], candidate, timeout=self._time_for_a_check())
            self._end_check(outcome, began)
        self._decide()

    async def judge_async(self, output: object, answer: str | None = None) -> None:
        candidate = self._candidate(output, answer)
        for verifier in self.rules.verifiers:
            began = self._begin_check(verifier)
            outcome = await outcome_of_async(verifier, candidate, self._time_for_a_check())
            self._end_check(outcome, began)
        self._decide()

    def _candidate(self, output: object, answer: str | None) -> Candidate:
        self._output, self._outcomes = output, []
        if answer is None and self.rules.verifiers:
            answer = as_text(output)
        return Candidate(answer or "", context=self.context, output=output)

    def _time_for_a_check(self) -> float:
        return min(self.budget.seconds_left(), self.rules.tool_timeout or 120)

    def _begin_check(self, verifier: Verifier) -> float:
        self.events.emit("verifier_started", name=verifier.name)
        return self.budget.seconds

    def _end_check(self, outcome: VerifierOutcome, began: float) -> None:
        self._outcomes.append(outcome)
        seconds = round(self.budget.seconds - began, 3)
        self.events.emit("verifier_run", **vars(outcome), seconds=seconds)

    def _decide(self) -> None:
        self.retry_feedback = feedback_of(self._outcomes) or None
        self._ending = None if self.retry_feedback else "completed"
        status = "not_fixed" if self.retry_feedback else "done"
        self.events.emit("verification", status=status, reason=self._ending or "verifier_rejected")

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        if self._result:
            raise UsageError("this guarded run is over; its context cannot make calls")
        try:
            yield
        except LimitReached as limit:
            raise self.refused(limit) from None

    def _refused(self, limit: LimitReached) -> BaseException:
        return self.refused(limit)

    def refused(self, limit: LimitReached) -> BaseException:
        """The result names the cap even if the agent catches the exception."""
        self._cap, me = self._cap or limit.reason, caller()
        self._refusals[me] = self._refusals.get(me, 0) + 1
        return Runaway(limit.reason) if self._refusals[me] > REFUSALS_TO_IGNORE else limit

    def _tell_listener(self, event: Event) -> None:
        assert self._listener
        try:
            self._listener(event)
        except Exception as error:
            self.events.warn(f"on_event raised {type(error).__name__}.")


def refusal_in(error: BaseException | None, depth: int = 0) -> BaseException | None:
    if error is None or depth > 20 or isinstance(error, LimitReached | BreakerOpen | Runaway):
        return error if depth <= 20 else None
    if isinstance(error, BaseExceptionGroup):
        found = [refusal_in(each, depth + 1) for each in error.exceptions]
        return found[0] if all(found) else None
    return refusal_in(error.__cause__, depth + 1) if isinstance(error, Exception) else None


def as_text(output: object) -> str:
    def plain(value: Any) -> object:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return vars(value)
        return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)

    if output is None or isinstance(output, str):
        return output or ""
    try:
        return json.dumps(output, default=plain, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(output)


def _log_warnings(event: Event) -> None:
    if event["type"] == "warning":
        log.warning("%s", event["message"])
