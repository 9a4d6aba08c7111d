"""Keeping secrets out of events, and putting them back where a recorded event is acted on."""

import dataclasses
import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeVar

from ..util.key_stand_ins import StandIns, in_changes
from ..util.text import with_each_text, without_keys
from .types import CheckpointWritten, EditsRecorded, Event, KeyFound, KnownFixTried, ModelReplied

E = TypeVar("E", bound=Event)
ACTED_ON_AGAIN = (ModelReplied, CheckpointWritten)
"""In these a secret becomes a mark that resume and replay can turn back."""


class Secrets:
    """Hides a run's secrets in events: the models' keys and the sandbox's secret variables."""

    def __init__(
        self, model_keys: Collection[str] = (), variables: Mapping[str, str] | None = None
    ) -> None:
        variables = variables or {}
        self.values = {*model_keys, *variables.values()}
        """No listener is shown these."""
        self.stand_ins = StandIns(model_keys)
        """For the models' keys, wherever one must come back: in a reply, a history or a patch."""
        self._by_mark = {}
        for name, value in variables.items():
            self._by_mark[f"[key:{name}:json]"] = json.dumps(value)[1:-1]
            self._by_mark[f"[key:{name}]"] = value

    def hidden_in(self, event: E) -> E:
        """A copy of the event that is safe to store and to show."""
        event = self._with_patch_swapped(event, self.stand_ins.hide_bytes)
        if isinstance(event, ACTED_ON_AGAIN):
            event = with_each_text(event, self.stand_ins.hide)
            event = _with_text_replaced(event, {v: mark for mark, v in self._by_mark.items()})
        return with_each_text(
            event, lambda text: self.stand_ins.hide(without_keys(text, self.values))
        )

    def restored_in(self, event: E) -> E:
        """A recorded event with its secrets back in. Give it a journal's events in order."""
        if isinstance(event, KeyFound):  # The key may be another by now, and still in the files.
            self.stand_ins.recover(event.stand_in, map(Path, event.files))
            self.values = {*self.values, *self.stand_ins.by_key}
        if isinstance(event, ACTED_ON_AGAIN):
            event = _with_text_replaced(event, self._by_mark)
            event = with_each_text(event, self.stand_ins.reveal)
        return self._with_patch_swapped(event, self.stand_ins.reveal_bytes)

    def _with_patch_swapped(self, event: E, swap: Callable[[bytes], bytes]) -> E:
        holds_a_patch = (CheckpointWritten, KnownFixTried, EditsRecorded)
        if isinstance(event, holds_a_patch) and self.stand_ins.by_key:
            return dataclasses.replace(event, changes=in_changes(swap, event.changes))
        return event


def _with_text_replaced(event: E, replacements: Mapping[str, str]) -> E:
    if not replacements:
        return event
    pattern = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))))
    return with_each_text(event, lambda text: pattern.sub(lambda m: replacements[m[0]], text))
