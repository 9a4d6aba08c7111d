"""Ties the steps, model calls and tool calls of one attempt to its guarded run."""

import contextlib
import itertools
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackManager, Callbacks
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.errors import GraphBubbleUp

from ...util.errors import UsageError
from .._library.guarded_run import GuardedRun
from .._library.refusals import REFUSALS_TO_IGNORE, Runaway
from ..budget import LimitReached

_gates: ContextVar[tuple["AttemptGate", ...]] = ContextVar("devassist_gates", default=())
sending: ContextVar["ModelRequestState | None"] = ContextVar("devassist_sending", default=None)


@dataclass
class ModelRequestState:
    """The metered call that is under way."""

    model: object = None
    has_begun: bool = False
    """Whether some of its reply has come."""
    cache_hits: int = 0


class CapMet(LimitReached, GraphBubbleUp):
    """A `LimitReached` that LangGraph's retry policies, error handlers and `ToolNode` let by."""


class AttemptGate(GraphCallbackHandler):
    """The callback handler of one attempt. Once a cap is met, it refuses every step and call."""

    raise_error = run_inline = True

    def __init__(self, run: GuardedRun) -> None:
        self.run = run
        self.cap: str | None = None
        self.state: Any = None
        self.is_interrupted = False
        self._root: UUID | None = None
        self._refusals = itertools.count()

    def entered(self) -> contextlib.AbstractContextManager[None]:
        """Make this the current gate, so that it reaches a call that replaces the `callbacks`."""
        return bound_to(_gates, (*_gates.get(), self))

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Raise `CapMet` for a cap that is met inside, or was met before and caught."""
        if self.cap and next(self._refusals) > REFUSALS_TO_IGNORE:
            raise Runaway(self.cap)
        try:
            if self.cap:
                raise LimitReached(self.cap)
            self.run.budget.seconds_left()
            yield
        except LimitReached as limit:
            self.cap = self.cap or limit.reason
            raise CapMet(self.cap) from None

    def check(self) -> None:
        """Raise `CapMet` if a cap has been met."""
        with self.guarding():
            pass

    def on_chain_start(self, *_: Any, run_id: UUID, **__: Any) -> None:
        """Check the caps before each step."""
        self._root = self._root or run_id
        self.check()

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        """Keep the graph's last state."""
        if run_id == self._root:
            self.state = outputs

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        """Note that the graph itself was interrupted."""
        self.is_interrupted = self.is_interrupted or event.run_id == self._root

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        """Refuse a chat model's call that has no reservation."""
        if sending.get() is None:
            self.on_llm_start()

    def on_llm_start(self, *_: Any, **__: Any) -> None:
        """Refuse a text model's call, which cannot be metered."""
        raise UsageError(
            "a guarded graph cannot bound this model call;"
            " use a chat model's invoke, stream, batch or generate, or their async forms"
        )

    def on_llm_new_token(self, *_: Any, **__: Any) -> None:
        """Note that the reply has begun, and stop it at the time cap."""
        if sent := sending.get():
            sent.has_begun = True
        # A reply that is paid for may finish after another cap is met, but not after this one.
        try:
            self.run.budget.seconds_left()
        except LimitReached:
            self.check()


def gates_of(callbacks: Callbacks) -> list[AttemptGate]:
    """The gates that a call is under: several, if one guarded graph calls another.

    The callbacks reach a node's own threads, which the context variable does not.
    """
    handlers = callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else callbacks
    found = [handler for handler in handlers or () if isinstance(handler, AttemptGate)]
    return list(dict.fromkeys([*_gates.get(), *found]))


@contextlib.contextmanager
def bound_to(variable: ContextVar[Any], value: object) -> Iterator[None]:
    """Set a context variable for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
