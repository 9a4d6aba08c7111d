"""The parts that the loop is given. It knows them by these protocols alone."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..critic.review import Review
from ..memory.service import KnownFix
from ..messages import Reply
from ..proof.verdict import Verdict
from .state import State


class Planner(Protocol):
    def plan(self, state: State) -> Reply:
        """Decide one turn: the calls to make, or with none, the final answer."""


class Actor(Protocol):
    def act(self, state: State, trusts_the_claim: bool) -> str:
        """Add a result to the history for each call, and return any warning for the planner."""


class Critic(Protocol):
    @property
    def name(self) -> str: ...

    def has_a_say_on(self, verdict: Verdict) -> bool: ...

    def review(self, verdict: Verdict, state: State) -> Review:
        """Judge a patch that the tests have been run on."""


class Recollection(Protocol):
    def known_fixes(self) -> Sequence[KnownFix]: ...

    def recall(self) -> str: ...

    def note_verdict(self, verdict: Verdict, known: KnownFix | None = None) -> None: ...


class OnlyFixes(NamedTuple):
    """A recollection that reads and writes no store."""

    fixes: Sequence[KnownFix] = ()

    def known_fixes(self) -> Sequence[KnownFix]:
        return self.fixes

    def recall(self) -> str:
        return ""

    def note_verdict(self, verdict: Verdict, known: KnownFix | None = None) -> None:
        pass
