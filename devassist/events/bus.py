"""The one stream that the console, the journal and plugins all listen to."""

import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..util.stand_ins import StandIns, in_changes
from ..util.text import with_each_text, without_keys

Event = dict[str, Any]
Listener = Callable[[Event], None]
OPENINGS = ("run_started", "run_resumed")
SUBJECTS = ("file_path", "directory", "pattern", "command", "selection", "expression", "task")
"""The arguments that say what a tool call is about."""
ACTED_ON_AGAIN = ("model_call", "checkpoint")
HOLD_A_PATCH = ("checkpoint", "known_fix", "search_ended")


class Events:
    def __init__(self, *listeners: Listener, clock: Callable[[], float] = time.time) -> None:
        self.listeners = list(listeners)
        self.warnings: list[str] = []
        self.keys: Collection[str] = ()
        """No listener is shown these."""
        self.variables: Mapping[str, str] = {}
        """Those among the keys that the sandbox is given, by name."""
        self.stand_ins = StandIns()
        """For the models' keys, wherever one must come back: in a reply, a history or a patch."""
        self._clock = clock
        self._lock = threading.RLock()

    def emit(self, event_type: str, /, **fields: Any) -> None:
        event = {"type": event_type, "time": round(self._clock(), 3), **fields}
        event = json.loads(json.dumps(event, default=str))
        event = self._with_patch_swapped(event, self.stand_ins.hide_bytes)
        if event_type in ACTED_ON_AGAIN:
            event = with_each_text(event, self.stand_ins.hide)
            event = _with_text_replaced(event, {value: mark for mark, value in self._marks()})
        event = with_each_text(
            event, lambda text: self.stand_ins.hide(without_keys(text, self.keys))
        )
        with self._lock:
            for listener in list(self.listeners):
                listener(event)

    def as_it_was(self, event: Event) -> Event:
        """A recorded event with its secrets back in. Give it a journal's events in order."""
        if event["type"] == "key_found":  # The key may be another by now, and still in the files.
            self.stand_ins.recover(event["stand_in"], map(Path, event["files"]))
            self.keys = {*self.keys, *self.stand_ins.by_key}
        if event["type"] in ACTED_ON_AGAIN:
            event = _with_text_replaced(event, dict(self._marks()))
            event = with_each_text(event, self.stand_ins.reveal)
        return self._with_patch_swapped(event, self.stand_ins.reveal_bytes)

    def _with_patch_swapped(self, event: Event, swap: Callable[[bytes], bytes]) -> Event:
        if event["type"] not in HOLD_A_PATCH or not self.stand_ins.by_key:
            return event
        return event | {"changes": in_changes(swap, event["changes"])}

    def _marks(self) -> Iterator[tuple[str, str]]:
        for name, value in self.variables.items():
            yield f"[key:{name}:json]", json.dumps(value)[1:-1]
            yield f"[key:{name}]", value

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.emit("warning", message=message)


def _with_text_replaced(event: Event, replacements: Mapping[str, str]) -> Event:
    if not replacements:
        return event
    pattern = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))))
    replaced: Event = with_each_text(
        event, lambda text: pattern.sub(lambda m: replacements[m[0]], text)
    )
    return replaced
