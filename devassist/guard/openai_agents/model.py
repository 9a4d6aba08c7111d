"""Any model of the SDK, with each request reserved for before it is sent."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import openai
from agents import Model, ModelResponse, OpenAIChatCompletionsModel
from agents.models import _retry_runtime as retrying
from agents.retry import ModelRetryAdvice, ModelRetryAdviceRequest, ModelRetryNormalizedError

from ...errors import UsageError
from ...models.protocol import TokenUsage
from ...settings.schema import OTHER_REPLY_TOKENS
from ..budget import LimitReached
from ..metering import ModelCall
from .request import Request
from .state import Run

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
PROVIDERS = {"api.openai.com": "openai", "api.anthropic.com": "anthropic"}


class GuardedModel:
    def __init__(self, model: Model, run: Run) -> None:
        self._inner, self._run = model, run
        self._openai = getattr(model, "_client", None)
        self._name = str(getattr(model, "model", None) or type(model).__name__)
        if isinstance(self._openai, openai.AsyncOpenAI):
            self._provider = PROVIDERS.get(self._openai.base_url.host, "")
        else:
            self._provider, self._openai = "", None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def get_retry_advice(self, request: ModelRetryAdviceRequest) -> ModelRetryAdvice | None:
        if isinstance(request.error, LimitReached | UsageError):
            return ModelRetryAdvice(normalized=ModelRetryNormalizedError(is_abort=True))
        return self._inner.get_retry_advice(request)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        request, pauses = Request(*args, **kwargs), self._pauses()
        while True:
            try:
                async with self._metered(request) as sent:
                    with _one_request():
                        response = await self._inner.get_response(**sent.arguments)
                    sent.settle(response.usage, response.response_id)
                    return response
            except openai.APIError as error:
                await _pause_or_raise(error, pauses)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        request, pauses = Request(*args, **kwargs), self._pauses()
        while True:
            try:
                async with self._metered(request) as sent:
                    events = self._inner.stream_response(**sent.arguments)
                    try:
                        while event := await _next(events):
                            sent.has_begun, pauses = True, iter(())
                            if event.type in LAST_EVENTS:
                                sent.settle(event.response.usage, event.response.id)
                            yield event
                    finally:
                        if close := getattr(events, "aclose", None):
                            await close()
                    return
            except openai.APIError as error:
                await _pause_or_raise(error, pauses)

    def _pauses(self) -> Iterator[float]:
        """The client's own retries are made here, so that each has a reservation."""
        is_off = self._openai is None or retrying.should_disable_provider_managed_retries()
        doubling = (min(0.5 * 2**n, 8.0) for n in itertools.count())
        return itertools.islice(doubling, 0 if is_off else getattr(self._openai, "max_retries", 0))

    @contextlib.asynccontextmanager
    async def _metered(self, request: Request) -> AsyncIterator["Sent"]:
        run = self._run
        with run.unless_stopped():
            size = request.most_input_tokens(run)
            call = await run.session.begin_model_call_async(
                self._provider, self._name, size, request.reply_limit()
            )
            is_chat = isinstance(self._inner, OpenAIChatCompletionsModel)
            limited = request.limited_to(
                call.max_output_tokens, is_chat and self._provider == "openai"
            )
            sent = Sent(run, limited, call, self._cap_behind(request, call, size))
            try:
                yield sent
            except BaseException as error:
                sent.fail(error)
                raise
            call.broke_off("the reply ended early")

    def _cap_behind(self, request: Request, call: ModelCall, size: int) -> str | None:
        """The cap that has shortened this reply, if one has."""
        rules, budget = self._run.session.rules, self._run.session.budget
        asked = filter(None, (request.reply_limit(), rules.max_reply_tokens))
        if call.max_output_tokens >= min(asked, default=OTHER_REPLY_TOKENS):
            return None
        tokens = budget.input_tokens + budget.output_tokens + size + call.max_output_tokens
        is_priced = rules.price_of(self._provider, self._name) is not None
        return "max_cost" if is_priced and tokens < rules.limits.max_tokens else "max_tokens"


class Sent:
    """One request, and how it is booked."""

    def __init__(
        self, run: Run, arguments: dict[str, Any], call: ModelCall, cap: str | None
    ) -> None:
        self.arguments = arguments
        self.has_begun = False
        self._run, self._call, self._cap = run, call, cap

    def settle(self, usage: Any, response_id: str | None = None) -> None:
        if not getattr(usage, "input_tokens", None):  # The SDK gives zeros for a missing usage.
            self._call.settle(None)
            return
        cache = usage.input_tokens_details
        used = TokenUsage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens or 0,
            cache_read_tokens=getattr(cache, "cached_tokens", 0) or 0,
            cache_write_tokens=getattr(cache, "cache_write_tokens", 0) or 0,
        )
        self._call.settle(used)
        for key in filter(None, (response_id, self.arguments["conversation_id"])):
            self._run.remembered[key] = used.input_tokens + used.output_tokens
        if self._cap and used.output_tokens >= self._call.max_output_tokens:
            raise LimitReached(self._cap)  # Half an answer must not pass for a whole one.

    def fail(self, error: BaseException) -> None:
        if usage := getattr(error, "_terminal_usage", None):
            self.settle(usage)
        elif not self.has_begun and _was_turned_away(error):
            self._call.refused(type(error).__name__)
        else:
            self._call.broke_off(type(error).__name__)


@contextlib.contextmanager
def _one_request() -> Iterator[None]:
    with (
        retrying.provider_managed_retries_disabled(True),
        retrying.websocket_pre_event_retries_disabled(True),
    ):
        yield


async def _next(events: AsyncIterator[Any]) -> Any:
    with _one_request():
        return await anext(events, None)


def _was_turned_away(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        return error.status_code not in (408, 504)  # After a timeout, the work may go on.
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)


async def _pause_or_raise(error: openai.APIError, pauses: Iterator[float]) -> None:
    status = getattr(error, "status_code", 0)
    may_pass = isinstance(error, openai.APIConnectionError) or status in (408, 409, 429)
    if not (may_pass or status >= 500) or (pause := next(pauses, None)) is None:
        raise error
    asked = retrying.get_retry_after(error)
    await asyncio.sleep(pause if asked is None else min(asked, 60))
