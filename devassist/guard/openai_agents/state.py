"""What the model calls and tool calls of one guarded run share."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..budget import LimitReached
from ..session import Session


@dataclass
class Run:
    session: Session
    limit: LimitReached | None = None
    """The first cap met. It is kept because the SDK may swallow the exception, or redact it."""
    remembered: dict[str, int] = field(default_factory=dict)
    """Tokens that the service holds, by response or conversation id."""

    @contextlib.contextmanager
    def unless_stopped(self) -> Iterator[None]:
        if self.limit:
            raise LimitReached(self.limit.reason)
        try:
            yield
        except LimitReached as limit:
            self.limit = self.limit or limit
            raise

    def warn_once(self, message: str) -> None:
        if message not in self.session.events.warnings:
            self.session.events.warn(message)
