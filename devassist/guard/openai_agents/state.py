"""What the model calls and tool calls of one guarded run share."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._library.guarded_run import GuardedRun
from .._library.input_bound import Counts
from ..budget import LimitReached


@dataclass
class AgentRunState:
    """A guarded run, with what the adapter must remember between its calls."""

    run: GuardedRun
    limit: LimitReached | None = None
    """The first cap met. It is kept because the SDK may swallow the exception, or redact it."""
    remembered: Counts = field(default_factory=dict)
    """Tokens that the service holds, by response or conversation id."""

    @contextlib.contextmanager
    def unless_stopped(self) -> Iterator[None]:
        """Refuse a call once a cap has been met, and record a cap that is met inside."""
        if self.limit:
            raise LimitReached(self.limit.reason)
        try:
            yield
        except LimitReached as limit:
            self.limit = self.limit or limit
            raise
