"""Replies that a journal already holds, which are used before any model is asked."""

import hashlib
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from ..events.bus import Event
from ..guard.budget import LimitReached
from ..messages import ContextOverflow, Message, ProviderError, Reply, TokenUsage, ToolCall

Role = Literal["planner", "worker", "critic"]


class RecordedReplies:
    def __init__(self, events: Iterable[Event] = (), then: BaseException | None = None) -> None:
        """Of `model_call` and `model_failed` events. `then` is raised when none is left."""
        self._outcomes = deque(
            (event.get("role", "planner"), _outcome(event), event.get("question"))
            for event in events
        )
        self._then = then

    def __len__(self) -> int:
        return len(self._outcomes)

    def take(self, role: Role, question: str | None = None) -> Reply | None:
        # A review of another patch, or by other criteria, approves nothing. A replay applies nothing.
        while question and not self._then and self._outcomes and self._outcomes[0][2] != question:
            self._outcomes.popleft()
        # A run that goes another way this time may not ask for a worker's or a critic's reply.
        while role == "planner" and self._outcomes and self._outcomes[0][0] != role:
            self._outcomes.popleft()
        is_next = self._outcomes and self._outcomes[0][0] == role
        outcome = self._outcomes.popleft()[1] if is_next else self._then
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


def question_of(model: str, history: Sequence[Message]) -> str:
    return hashlib.sha256(ascii([model, [m.text for m in history]]).encode()).hexdigest()[:16]


def failure_fields(error: ProviderError | LimitReached) -> dict[str, str]:
    kinds = {LimitReached: "limit", ContextOverflow: "overflow", ProviderError: "provider"}
    return {"cause": str(error), "kind": next(kinds[k] for k in kinds if isinstance(error, k))}


def reply_of(fields: dict[str, Any]) -> Reply:
    return Reply(
        text=fields["text"],
        calls=tuple(ToolCall(**call) for call in fields["calls"]),
        usage=TokenUsage(**fields["usage"]) if fields["usage"] else None,
        cut_off=fields["cut_off"],
        raw=fields["raw"],
    )


def _outcome(event: Event) -> Reply | BaseException:
    if event["type"] == "model_call":
        return reply_of(event)
    errors = {"limit": LimitReached, "overflow": ContextOverflow}
    error: BaseException = errors.get(event["kind"], ProviderError)(event["cause"])
    return error
