"""One turn with the model: the request, its retries and its record."""

import contextlib
import dataclasses
import importlib
import threading
import time
from collections.abc import Callable, Sequence

from ..events import Events
from .choice import ChosenModel
from .protocol import Message, ModelRequest, ProviderError, Reply, ToolSpec
from .replies import tidied

MAX_OUTPUT_TOKENS = 16_000
READ_TIMEOUT_SECONDS = 300
ATTEMPTS = 4


class ModelClient:
    def __init__(
        self, chosen: ChosenModel, events: Events, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self.chosen = chosen
        self.input_tokens = self.output_tokens = 0
        self._events, self._sleep = events, sleep

    def warm_up(self) -> None:
        def load() -> None:
            for module in self.chosen.provider.imports:
                with contextlib.suppress(Exception):  # The first request will meet it again.
                    importlib.import_module(module)

        threading.Thread(target=load).start()

    def next_reply(
        self, system: str, history: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Reply:
        request = ModelRequest(
            system=system,
            messages=tuple(history),
            tools=tools,
            max_output_tokens=MAX_OUTPUT_TOKENS,
            timeout=READ_TIMEOUT_SECONDS,
        )
        began = time.monotonic()
        reply = tidied(self._with_retries(request), history, [tool.name for tool in tools])
        self._events.emit(
            "model_call",
            model=self.chosen.spec,
            **dataclasses.asdict(reply),
            seconds=round(time.monotonic() - began, 3),
        )
        return reply

    def _with_retries(self, request: ModelRequest) -> Reply:
        for attempt in range(ATTEMPTS - 1):
            try:
                return self._attempt(request)
            except ProviderError as error:
                if not error.transient:
                    raise
                self._sleep(0.5 * 2**attempt)
        return self._attempt(request)

    def _attempt(self, request: ModelRequest) -> Reply:
        reply = self.chosen.model.complete(request)
        if reply.usage:
            self.input_tokens += reply.usage.input_tokens
            self.output_tokens += reply.usage.output_tokens
        if not (reply.text.strip() or reply.calls or reply.cut_off):
            raise ProviderError("the model's reply was empty", transient=True)
        return reply
