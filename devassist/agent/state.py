"""Everything that the loop knows, as plain data."""

import dataclasses
from dataclasses import dataclass, field
from enum import StrEnum

from ..messages import Message, Reply
from ..proof.verdict import Verdict
from ..tools.run_context import Claim


class Phase(StrEnum):
    """A state of the loop. `DONE` and `ESCALATED` end it, with the work accepted or not."""

    PERCEIVE = "perceive"
    PLAN = "plan"
    ACT = "act"
    OBSERVE = "observe"
    REFLECT = "reflect"
    ADAPT = "adapt"
    DONE = "done"
    ESCALATED = "escalated"


@dataclass
class State:
    """The loop's state, which its phases change and a checkpoint stores."""

    phase: Phase = Phase.PERCEIVE
    history: list[Message] = field(default_factory=list)
    iterations: int = 0
    reply: Reply = field(default_factory=Reply)
    claim: Claim | None = None
    rejections: int = 0
    limit: str | None = None
    """The limit that stopped the run."""
    observed_revision: int = 0
    repeats: dict[str, int] = field(default_factory=dict)
    latest: Verdict | None = None
    best: Verdict | None = None
    overflowed: bool = False
    """The history was begun again, and the model has not answered since."""
    rung: int = 0
    rung_began: int = 0
    attempts: list[str] = field(default_factory=list)
    is_remembered: bool = False
    """The edits in the sandbox are a fix from memory."""
    has_asked: bool = False
    """The history is ready for the next request."""
    news: list[str] = field(default_factory=list)
    """For the next request that is not yet ready."""
    messages: list[str] = field(default_factory=list)
    """What the user has added, and the model has not yet been sent."""
    is_follow_up: bool = False
    """The user has added to the request. No test need show that, so the model must say it is done."""

    def next_rung(self) -> None:
        """Move up the ladder, and clear what was counted against the rung below."""
        self.rung, self.rung_began = self.rung + 1, self.iterations
        self.rejections, self.repeats, self.overflowed = 0, {}, False
        self.claim = self.limit = None

    def note(self, verdict: Verdict) -> None:
        """Keep the verdict as the latest, and as the best if none has more merit."""
        self.latest = verdict
        self.best = max(filter(None, (verdict, self.best)), key=lambda each: each.merit)

    def add_from_user(self, text: str) -> None:
        """Add the user's own words to the history."""
        if self.history[-1].role == "user":
            text = f"{self.history.pop().text}\n\n{text}"
        self.history.append(Message(role="user", text=text))

    def tell(self, text: str) -> None:
        """Add the harness's words to what the model has yet to be sent.

        After a tool's result they are a notice, since models are taught to distrust a result.
        """
        last = self.history[-1]
        if last.role == "assistant":
            self.history.append(Message(role="user", text=text))
        elif last.role == "tool":
            notice = f"{last.notice}\n\n{text}" if last.notice else text
            self.history[-1] = dataclasses.replace(last, notice=notice)
        else:
            self.history[-1] = dataclasses.replace(last, text=f"{last.text}\n\n{text}")
