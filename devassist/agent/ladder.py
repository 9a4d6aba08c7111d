"""The models of a run, cheapest first, and what each is told of those before it."""

from collections.abc import Sequence

from ..models.client import ModelClient
from ..project.patch import Patch, unified_diff
from ..util.text import clip
from .state import State

ATTEMPT_CHARACTERS = 4000


class Ladder:
    def __init__(self, clients: Sequence[ModelClient], max_iterations: int) -> None:
        self._clients, self.max_iterations = clients, max_iterations
        for number, client in enumerate(reversed(clients)):
            client.rungs_above = number

    def client(self, state: State) -> ModelClient:
        return self._clients[state.rung]

    def can_climb(self, state: State) -> bool:
        return state.rung + 1 < len(self._clients) and state.iterations < self.max_iterations

    def has_stalled(self, state: State) -> bool:
        """Each rung but the last has an equal share of the turns that were left to it."""
        share = (self.max_iterations - state.rung_began) // (len(self._clients) - state.rung)
        return self.can_climb(state) and state.iterations - state.rung_began >= max(share, 2)


def account_of(title: str, findings: Sequence[str], patch: Patch, is_kept: bool) -> str:
    fate = "These edits are in place" if is_kept else "These edits were undone"
    diff = clip(unified_diff(patch).decode("utf-8", "replace"), ATTEMPT_CHARACTERS)
    found = clip("\n".join(filter(None, findings)), ATTEMPT_CHARACTERS // 2)
    return "\n".join(filter(None, [title, found, diff and f"{fate}:\n{diff}"]))
