"""Any model of the SDK, with each request reserved for before it is sent."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

import openai
from agents import Model, ModelResponse, OpenAIChatCompletionsModel
from agents.models import _retry_runtime as retrying
from agents.retry import ModelRetryAdvice, ModelRetryAdviceRequest, ModelRetryNormalizedError

from ...messages import TokenUsage
from ...util.errors import UsageError
from .._library.model_calls import ModelCall, PlannedCall
from .._library.retries import Retries
from ..billing import is_openai_itself, price_list
from ..budget import LimitReached
from .request import AgentRequest
from .state import AgentRunState

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class GuardedModel:
    """A proxy for one of the SDK's models that meters its requests."""

    def __init__(self, model: Model, state: AgentRunState) -> None:
        self._inner, self._state = model, state
        self._openai = getattr(model, "_client", None)
        self._name = str(getattr(model, "model", None) or type(model).__name__)
        if isinstance(self._openai, openai.AsyncOpenAI):
            vendor = "azure" if isinstance(self._openai, openai.AsyncAzureOpenAI) else "openai"
            host = self._openai.base_url.host
            self._provider = price_list(vendor, host)
            self._is_vendor = is_openai_itself(vendor, host)
        else:
            self._provider, self._is_vendor, self._openai = "", False, None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def get_retry_advice(self, request: ModelRetryAdviceRequest) -> ModelRetryAdvice | None:
        """The model's own advice, except that our refusals are never retried."""
        if isinstance(request.error, LimitReached | UsageError):
            return ModelRetryAdvice(normalized=ModelRetryNormalizedError(is_abort=True))
        return self._inner.get_retry_advice(request)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        """Get a whole reply, with a reservation for each try."""
        request, retries = AgentRequest(*args, **kwargs), self._retries()
        while True:
            try:
                async with self._metered(request) as sent:
                    with _one_request():
                        response = await self._inner.get_response(**sent.arguments)
                    sent.settle(response.usage, response.response_id)
                    return response
            except openai.APIError as error:
                await asyncio.sleep(retries.pause_after(error))

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        """Stream a reply, with a reservation for each try. One that has begun is not retried."""
        request, retries = AgentRequest(*args, **kwargs), self._retries()
        while True:
            try:
                async with self._metered(request) as sent:
                    events = self._inner.stream_response(**sent.arguments)
                    try:
                        while event := await _next(events):
                            sent.has_begun, retries = True, Retries(0)
                            if event.type in LAST_EVENTS:
                                sent.settle(event.response.usage, event.response.id)
                            yield event
                    finally:
                        if close := getattr(events, "aclose", None):
                            await close()
                    return
            except openai.APIError as error:
                await asyncio.sleep(retries.pause_after(error))

    def _retries(self) -> Retries:
        """The client's own retries, which are made here so that each has a reservation."""
        is_off = self._openai is None or retrying.should_disable_provider_managed_retries()
        return Retries(0 if is_off else getattr(self._openai, "max_retries", 0))

    @contextlib.asynccontextmanager
    async def _metered(self, request: AgentRequest) -> AsyncIterator["SentRequest"]:
        state = self._state
        with state.unless_stopped():
            size = request.most_input_tokens(state, self._provider)
            name = str(request.passed_on().get("model") or self._name)
            planned = PlannedCall(self._provider, name, size, request.reply_limit())
            call = await state.run.begin_model_call_async(planned)
            is_chat = isinstance(self._inner, OpenAIChatCompletionsModel)
            limited = request.limited_to(call.max_output_tokens, is_chat and self._is_vendor)
            sent = SentRequest(state, limited, call)
            try:
                yield sent
            except BaseException as error:
                sent.fail(error)
                raise
            call.broke_off("the reply ended early")


class SentRequest:
    """One request, and how it is booked."""

    def __init__(self, state: AgentRunState, arguments: dict[str, Any], call: ModelCall) -> None:
        self.arguments = arguments
        self.has_begun = False
        self._state, self._call = state, call

    def settle(self, usage: Any, response_id: str | None = None) -> None:
        """Book the reply. Raises `LimitReached` if a cap cut it short."""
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
            self._state.remembered[key] = used.input_tokens + used.output_tokens
        if cap := self._call.cap_that_cut(used):
            raise LimitReached(cap)

    def fail(self, error: BaseException) -> None:
        """Book a failure, with its usage if the error has one."""
        if usage := getattr(error, "_terminal_usage", None):
            self.settle(usage)
        else:
            self._call.failed(error, has_begun=self.has_begun)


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
