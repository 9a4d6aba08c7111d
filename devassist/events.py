"""The one stream that the console, the journal and plugins all listen to."""

import json
import threading
import time
from collections.abc import Callable, Collection
from typing import Any

from .text import without_keys

Event = dict[str, Any]
Listener = Callable[[Event], None]


class Events:
    def __init__(self, *listeners: Listener, clock: Callable[[], float] = time.time) -> None:
        self.listeners = list(listeners)
        self.warnings: list[str] = []
        self.keys: Collection[str] = ()
        """No listener is shown these."""
        self._clock = clock
        self._lock = threading.RLock()

    def emit(self, event_type: str, /, **fields: Any) -> None:
        event = {"type": event_type, "time": round(self._clock(), 3), **fields}
        event = self._scrubbed(json.loads(json.dumps(event, default=str)))
        with self._lock:
            for listener in list(self.listeners):
                listener(event)

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._scrubbed(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        return without_keys(value, self.keys) if isinstance(value, str) else value

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.emit("warning", message=message)
