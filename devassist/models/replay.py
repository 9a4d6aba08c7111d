"""Replies that a journal already holds, which are used before any model is asked."""

import hashlib
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Literal

from ..events.types import ModelFailed, ModelReplied, Role
from ..guard.budget import LimitReached
from ..messages import ContextOverflow, Message, ProviderError, Reply

ERRORS: dict[Literal["limit", "overflow", "provider"], type[Exception]] = {
    "limit": LimitReached,
    "overflow": ContextOverflow,
    "provider": ProviderError,
}


class RecordedReplies:
    """A queue of what models answered earlier. `then` is raised when none is left."""

    def __init__(
        self, events: Iterable[ModelReplied | ModelFailed] = (), then: BaseException | None = None
    ) -> None:
        self._events, self._then = deque(events), then

    def __len__(self) -> int:
        return len(self._events)

    def take(self, role: Role, question: str | None = None) -> Reply | None:
        """The next reply for this role, or None if the model must be asked. A failure is raised."""
        events = self._events
        # A review of another patch, or by other criteria, approves nothing. A replay applies nothing.
        while question and not self._then and events and not _answers(events[0], question):
            events.popleft()
        # A run that goes another way this time may not ask for a worker's or a critic's reply.
        while role == "planner" and events and events[0].role != role:
            events.popleft()
        if events and events[0].role == role:
            event = events.popleft()
            if isinstance(event, ModelFailed):
                raise ERRORS[event.kind](event.cause)
            return event.reply
        if self._then:
            raise self._then
        return None


def question_of(model: str, history: Sequence[Message]) -> str:
    """A hash of what a model is asked."""
    return hashlib.sha256(ascii([model, [m.text for m in history]]).encode()).hexdigest()[:16]


def failure_event(model: str, role: Role, error: Exception, seconds: float) -> ModelFailed:
    """The event from which `RecordedReplies` can raise the same error."""
    kind = next(kind for kind, cls in ERRORS.items() if isinstance(error, cls))
    return ModelFailed(
        model=model, role=role, cause=str(error), kind=kind, seconds=round(seconds, 3)
    )


def _answers(event: ModelReplied | ModelFailed, question: str) -> bool:
    return isinstance(event, ModelReplied) and event.question == question
