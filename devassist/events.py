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
        event = json.loads(without_keys(json.dumps(event, default=str), self.keys))
        with self._lock:
            for listener in list(self.listeners):
                listener(event)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.emit("warning", message=message)
