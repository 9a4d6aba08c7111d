"""The one stream that the console, the journal and plugins all listen to."""

import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from .text import without_keys

Event = dict[str, Any]
Listener = Callable[[Event], None]
OPENINGS = ("run_started", "run_resumed")
SUBJECTS = ("file_path", "directory", "pattern", "command", "selection", "expression", "task")
"""The arguments that say what a tool call is about."""
ACTED_ON_AGAIN = ("model_call", "checkpoint")


class Events:
    def __init__(self, *listeners: Listener, clock: Callable[[], float] = time.time) -> None:
        self.listeners = list(listeners)
        self.warnings: list[str] = []
        self.keys: Collection[str] = ()
        """No listener is shown these."""
        self.variables: Mapping[str, str] = {}
        """Those among the keys that the sandbox is given, by name."""
        self._clock = clock
        self._lock = threading.RLock()

    def emit(self, event_type: str, /, **fields: Any) -> None:
        event = {"type": event_type, "time": round(self._clock(), 3), **fields}
        event = json.loads(json.dumps(event, default=str))
        if event_type in ACTED_ON_AGAIN:
            event = _with_text_replaced(event, {value: mark for mark, value in self._marks()})
        event = _mapped(event, lambda text: without_keys(text, self.keys))
        with self._lock:
            for listener in list(self.listeners):
                listener(event)

    def as_it_was(self, event: Event) -> Event:
        """A recorded event with the variables' values back in. A model's key never comes back."""
        is_marked = event["type"] in ACTED_ON_AGAIN
        return _with_text_replaced(event, dict(self._marks())) if is_marked else event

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
    replaced: Event = _mapped(event, lambda text: pattern.sub(lambda m: replacements[m[0]], text))
    return replaced


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _mapped(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
