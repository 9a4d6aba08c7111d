"""One turn with one model: reserving its budget, the request, and the only place that retries."""

import contextlib
import copy
import dataclasses
import functools
import importlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ..events.bus import Events
from ..events.types import ModelReplied, ModelRetried, ModelStarted, Role
from ..guard.budget import LimitReached, Reservation
from ..guard.meter import MeteredRequest, with_margin
from ..guard.time_budget import TimeBudget
from ..messages import Message, ModelRequest, ProviderError, Reply, TokenUsage, ToolSpec
from ..settings.schema import OTHER_REPLY_TOKENS
from ..util.errors import described
from ..util.timeouts import THREAD_NAME, Abandoned, call_within
from .estimate import InputEstimate, seems_truncated
from .patience import ATTEMPTS, wait_after
from .replay import RecordedReplies, failure_event, question_of
from .replies import checked_reply, swapped_call, swapped_message, tidied, within_limit
from .reply_limits import ROOM_TO_THINK, ran_out_thinking, refuses_limit
from .selection import Rung

T = TypeVar("T")

NEEDED_FOR_A_TURN = ("jsonschema", "tenacity", "httpcore2")
LEAST_REQUEST_SECONDS = 600
SLOW_TOKENS_A_SECOND = 25
LONG_WAIT_SECONDS = 120
SHARES_OF_THE_ROOM = 3


def sleep_before_retry(seconds: float) -> None:
    """Wait between two attempts. Tests replace it, since a run builds its own clients."""
    time.sleep(seconds)


class ModelClient:
    """Asks one language model for replies, within the run's budget."""

    def __init__(
        self,
        rung: Rung,
        time_budget: TimeBudget,
        events: Events,
        sleep: Callable[[float], None] | None = None,
        *,
        recorded: RecordedReplies | None = None,
        rungs_above: int = 0,
    ) -> None:
        self.rung = rung
        self._role: Role = "planner"
        self._recorded = RecordedReplies() if recorded is None else recorded
        self.rungs_above = rungs_above
        """How many models follow on the ladder. Waiting for this one must leave them time."""
        self.max_reply_tokens = rung.max_reply_tokens
        self._time_budget, self._budget, self._events = time_budget, time_budget.budget, events
        self._sleep = sleep or sleep_before_retry
        self._estimate = InputEstimate()
        self._shares_of_room = SHARES_OF_THE_ROOM

    def for_role(self, role: Role) -> "ModelClient":
        """A client for another history with the same model."""
        other = copy.copy(self)
        other._role, other._estimate = role, InputEstimate()
        return other

    def warm_up(self) -> None:
        """Import the SDK in the background, while the sandbox starts. It saves about 0.35 s."""

        def load() -> None:
            with contextlib.suppress(Exception):  # The first request will meet it again.
                for module in (*NEEDED_FOR_A_TURN, *self.rung.provider.imports):
                    importlib.import_module(module)

        if self.rung.provider.imports:
            threading.Thread(target=load, name=THREAD_NAME, daemon=True).start()

    def next_reply(
        self, system: str, history: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Reply:
        """The next turn: from the record if it holds one, or else from the model."""
        asked = question_of(self.rung.spec, history) if self._role == "critic" else None
        if recorded := self._recorded.take(self._role, asked):
            return recorded
        stand_ins = self._events.secrets.stand_ins
        request = ModelRequest(
            system=stand_ins.hide(system),
            messages=tuple(map(self._as_sent, history)),
            tools=tools,
            max_output_tokens=self.max_reply_tokens,
            timeout=LEAST_REQUEST_SECONDS,
            effort=self.rung.settings.effort,
        )
        budget, model, role = self._budget, self.rung.spec, self._role
        began, spent = budget.seconds, budget.known_cost
        self._events.emit(ModelStarted(model=model, role=role))
        try:
            reply = tidied(self._with_retries(request), history, tools)
        except (ProviderError, LimitReached) as error:
            self._events.emit(failure_event(model, role, error, budget.seconds - began))
            raise
        self._events.emit(
            ModelReplied(
                model=model,
                role=role,
                **vars(reply),
                question=asked,
                cost_usd=float(budget.known_cost - spent) if self.rung.price else None,
                total_tokens=budget.input_tokens + budget.output_tokens,
                total_cost_usd=budget.cost_usd,
                seconds=round(budget.seconds - began, 3),
            )
        )
        self._make_room_to_think(reply)
        # So that an edit finds the key that the model saw as its stand-in, and writes it back.
        calls = tuple(swapped_call(call, stand_ins.reveal) for call in reply.calls)
        return dataclasses.replace(reply, calls=calls)

    def _make_room_to_think(self, reply: Reply) -> None:
        """Raise the cautious limit of an unknown model, once its thinking has used it up."""
        limit = self.max_reply_tokens
        is_a_guess = limit == OTHER_REPLY_TOKENS and not self.rung.settings.max_reply_tokens
        if is_a_guess and ran_out_thinking(reply, limit):
            self.max_reply_tokens = ROOM_TO_THINK

    def _as_sent(self, message: Message) -> Message:
        """The message without keys, and with its notice where the provider will find it."""
        hide = self._events.secrets.stand_ins.hide
        message = dataclasses.replace(swapped_message(message, hide), notice=hide(message.notice))
        return message if self.rung.provider.places_notices else message.folded()

    def _with_retries(self, request: ModelRequest) -> Reply:
        from tenacity import Retrying, retry_if_exception_type

        retrying = Retrying(
            retry=retry_if_exception_type(ProviderError),
            wait=lambda call: self._wait(
                call.outcome and call.outcome.exception(), call.attempt_number
            ),
            sleep=self._sleep,
        )
        return retrying(self._attempt, request)

    def _wait(self, error: object, attempt: int) -> float:
        """The seconds until the next attempt. Raises if there is to be none."""
        assert isinstance(error, ProviderError)
        seconds = wait_after(error, attempt, has_another_model=bool(self.rungs_above))
        if seconds is None:
            raise error
        is_too_late, is_long = seconds > self._share_of_time(), seconds > LONG_WAIT_SECONDS
        if is_too_late and not (self.rungs_above or is_long or attempt >= ATTEMPTS):
            self._events.warn(f"No time is left to try {self.rung.spec} again: {error}")
            raise LimitReached("max_seconds")
        if is_too_late or (is_long and self.rungs_above):
            raise ProviderError(f"{error} (there is no time to wait {seconds:.0f} s and try again)")
        self._events.emit(ModelRetried(cause=str(error), seconds=seconds))
        return seconds

    def _share_of_time(self) -> float:
        return self._time_budget.for_work() / (1 + self.rungs_above)

    def _attempt(self, request: ModelRequest) -> Reply:
        reservation = self._reserve(request)
        metered = MeteredRequest(self._budget, reservation, self.rung.spec, self._events.warn)
        request = dataclasses.replace(request, max_output_tokens=reservation.output_tokens)
        try:
            reply = within_limit(self._timed(self._complete, request), request.max_output_tokens)
        except LimitReached:
            metered.hold()
            raise
        except ProviderError as error:
            if error.usage:
                metered.settle(error.usage)
                raise
            if error.may_be_billed:
                metered.hold()
                self._shares_of_room *= 2
                raise
            metered.release()
            if not error.transient and refuses_limit(str(error), request.max_output_tokens):
                self.max_reply_tokens = request.max_output_tokens // 2
                return self._attempt(request)
            raise
        metered.settle(reply.usage)
        self._estimate.learn(request, reply.usage)
        self._warn_of_dropped_context(request, reply.usage)
        if not (reply.text.strip() or reply.calls or reply.cut_off):
            raise ProviderError("its reply was empty", transient=True)
        return reply

    def _complete(self, request: ModelRequest) -> Reply:
        return checked_reply(self.rung.model.complete(request))

    def _reserve(self, request: ModelRequest) -> Reservation:
        """Reserve a request. Near a cap, a service that can count replaces our cautious bound."""
        wanted, price = self.max_reply_tokens, self.rung.price
        needed = min(wanted, self.rung.settings.max_reply_tokens or ROOM_TO_THINK)
        tokens = self._estimate.bound(request)
        room = self._budget.room_for_reply(tokens, price)
        if room < needed and (count_tokens := getattr(self.rung.model, "count_tokens", None)):
            with contextlib.suppress(ProviderError):
                tokens = with_margin(self._timed(count_tokens, request))
                room = self._budget.room_for_reply(tokens, price)
        # A reply that breaks off keeps its room for good, so one may not take it all.
        limit = min(wanted, max(needed, room // self._shares_of_room))
        return self._budget.reserve(tokens, limit, price)

    def _timed(self, method: Callable[[ModelRequest], T], request: ModelRequest) -> T:
        to_write = max(request.timeout, request.max_output_tokens / SLOW_TOKENS_A_SECOND)
        seconds = min(to_write, self._share_of_time())
        deadline = self._budget.seconds + seconds
        # A little longer for the SDK, so that at the time cap it is we who give up first.
        call = functools.partial(method, dataclasses.replace(request, timeout=seconds + 1))
        try:
            with _as_provider_error():
                answer: T = call_within(call, lambda: deadline - self._budget.seconds)
        except Abandoned:
            self._time_budget.for_work()
            problem = f"no reply in {seconds:.0f} s"
            raise ProviderError(
                problem, transient=not self.rungs_above, may_be_billed=True
            ) from None
        return answer

    def _warn_of_dropped_context(self, request: ModelRequest, usage: TokenUsage | None) -> None:
        if usage and usage.input_tokens >= 1000 and seems_truncated(request, usage):
            self._events.warn(
                f"{self.rung.spec} read far fewer tokens than it was sent, so its server is dropping"
                " context. Raise OLLAMA_CONTEXT_LENGTH (Ollama), --ctx-size (llama.cpp) or"
                " --max-model-len (vLLM)."
            )


@contextlib.contextmanager
def _as_provider_error() -> Iterator[None]:
    """Turn whatever a model's method raises into a `ProviderError`."""
    try:
        yield
    except (ProviderError, Abandoned):
        raise
    except (Exception, SystemExit) as error:
        raise ProviderError(f"its provider raised {described(error)}", may_be_billed=True) from None
