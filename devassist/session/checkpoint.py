"""The loop's state in the journal. Each checkpoint holds only what is new since the one before."""

import contextlib
import dataclasses
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..agent.state import Phase, State
from ..events.types import CheckpointWritten, PackedPatch
from ..messages import Message, Reply
from ..models.replay import RecordedReplies
from ..project.patch import Change, Patch, packed, unpacked
from ..proof.verdict import Verdict
from ..tools.run_context import Claim, RunContext
from ..util.decode import decode

# What follows from these takes no model and no tool, so it is simply done again.
RESUMABLE = (Phase.PERCEIVE, Phase.PLAN, Phase.ACT, Phase.OBSERVE, Phase.REFLECT)
STORED_APART = ("phase", "history", "reply", "claim", "best")
NOT_STORED = ("latest", "is_remembered")
PLAIN = [f.name for f in dataclasses.fields(State) if f.name not in STORED_APART + NOT_STORED]
"""The other fields of `State`, which are plain JSON. A new one is stored with no more ado."""


@dataclass
class Checkpoint:
    """All that a run needs to go on: the loop's state, the edits and the tools' state."""

    state: State
    patch: Patch
    revision: int
    uncarried: list[str]
    tool_state: dict[str, Any]


class Checkpointer:
    """Writes the checkpoints of one segment."""

    def __init__(self, context: RunContext, replies: RecordedReplies) -> None:
        self._context, self._replies = context, replies
        self._number = 0
        self._history: list[Message] = []
        self._changes: dict[Change, int] = {}
        self._fields: dict[str, object] = {}

    def write(self, state: State) -> None:
        """Emit a checkpoint with what has changed since the last, if the phase can be resumed."""
        if not state.history or state.phase not in RESUMABLE:
            return
        environment, best = self._context.environment, state.best
        patch, best_patch = environment.patch(), best.patch if best else ()
        new_changes = [c for c in dict.fromkeys(patch + best_patch) if c not in self._changes]
        self._changes |= {c: n for n, c in enumerate(new_changes, len(self._changes))}
        reply = state.reply if state.phase is Phase.ACT else Reply(cut_off=state.reply.cut_off)
        fields = {name: getattr(state, name) for name in PLAIN} | {
            "claim": state.claim,
            "reply": dataclasses.asdict(dataclasses.replace(reply, text="", raw=None)),
            "best": best and dataclasses.asdict(dataclasses.replace(best, patch=())),
            "best_patch": [self._changes[change] for change in best_patch],
            "patch": [self._changes[change] for change in patch],
            "revision": environment.revision,
            "uncarried": environment.uncarried(),
            "tool_state": _plain_json(self._context.state),
        }
        fields = json.loads(json.dumps(fields))
        pairs = enumerate(zip(self._history, state.history, strict=False))
        kept = next((n for n, (old, new) in pairs if old is not new), None)
        kept = min(len(self._history), len(state.history)) if kept is None else kept
        self._context.events.emit(
            CheckpointWritten(
                number=self._number,
                phase=state.phase,
                kept=kept,
                messages=state.history[kept:],
                changes=packed(tuple(new_changes)),
                fields={k: v for k, v in fields.items() if self._fields.get(k, ...) != v},
                unused_replies=len(self._replies),
            )
        )
        self._number, self._history, self._fields = self._number + 1, list(state.history), fields


def restored(checkpoints: Iterable[CheckpointWritten]) -> Checkpoint | None:
    """Rebuild the state at the last checkpoint.

    Raises `ValueError` if an earlier one is missing.
    """
    fields: dict[str, Any] = {}
    messages: list[Message] = []
    changes: PackedPatch = []
    last = None
    for event in checkpoints:
        if event.number == 0:  # Each segment begins with a whole one.
            changes = []
        elif last is None or event.number != last.number + 1:
            raise ValueError("a checkpoint is missing")
        messages[event.kept :] = event.messages
        changes += event.changes
        fields |= event.fields
        last = event
    if last is None:
        return None
    state = State(
        **{name: fields[name] for name in PLAIN if name in fields},
        phase=Phase(last.phase),
        history=messages,
        reply=decode(Reply, fields["reply"]),
        claim=fields["claim"] and Claim(*fields["claim"]),
    )
    patch, best_patch = (unpacked([changes[n] for n in fields[k]]) for k in ("patch", "best_patch"))
    if best := fields["best"]:
        state.best = dataclasses.replace(decode(Verdict, best), patch=best_patch)
    return Checkpoint(state, patch, fields["revision"], fields["uncarried"], fields["tool_state"])


def _plain_json(values: dict[str, Any]) -> dict[str, Any]:
    """The entries that come back from JSON unchanged."""
    plain = {}
    for name, value in list(values.items()):
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            if isinstance(name, str) and json.loads(json.dumps(value)) == value:
                plain[name] = value
    return plain
