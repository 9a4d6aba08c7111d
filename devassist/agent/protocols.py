"""The protocols of the loop's replaceable parts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..critic.review import Review
from ..memory.service import KnownFix
from ..proof.verdict import Verdict
from .state import State


class Actor(Protocol):
    """Runs the calls of a turn."""

    def act(self, state: State, trusts_the_claim: bool) -> str:
        """Add a result to the history for each call, and return any warning for the planner."""


class Critic(Protocol):
    """Reviews a patch after the tests, and may object to it."""

    @property
    def name(self) -> str: ...

    def has_a_say_on(self, verdict: Verdict) -> bool:
        """Whether a patch with this verdict is worth its review."""

    def review(self, verdict: Verdict, state: State) -> Review:
        """Judge a patch that the tests have been run on."""


class Memory(Protocol):
    """What earlier runs found out."""

    def known_fixes(self) -> Sequence[KnownFix]:
        """The patches that mended the same failure before."""

    def recall(self) -> str:
        """Notes for the briefing. Empty if there are none."""

    def note_verdict(self, verdict: Verdict, known: KnownFix | None = None) -> None:
        """Learn from a verdict. `known` is the remembered fix that was judged, if it was one."""


class OnlyFixes(NamedTuple):
    """A memory that holds these fixes, and reads and writes no store."""

    fixes: Sequence[KnownFix] = ()

    def known_fixes(self) -> Sequence[KnownFix]:
        return self.fixes

    def recall(self) -> str:
        return ""

    def note_verdict(self, verdict: Verdict, known: KnownFix | None = None) -> None:
        pass
