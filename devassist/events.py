"""The one stream that the console, the journal and plugins all listen to."""

import threading
import time
from collections.abc import Callable
from typing import Any

Event = dict[str, Any]
Listener = Callable[[Event], None]


class Events:
    def __init__(self, *listeners: Listener, clock: Callable[[], float] = time.time) -> None:
        self.listeners = list(listeners)
        self.warnings: list[str] = []
        self._clock = clock
        self._lock = threading.RLock()

    def emit(self, event_type: str, /, **fields: Any) -> None:
        event = {"type": event_type, "time": round(self._clock(), 3), **fields}
        with self._lock:
            for listener in list(self.listeners):
                listener(event)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.emit("warning", message=message)
