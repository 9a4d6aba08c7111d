"""The event bus: the one stream that the console, the journal and plugins all listen to."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Iterator

from .secrets import Secrets
from .types import Event, Warned

Listener = Callable[[Event], None]


class Events:
    """The event bus of a run. It stamps each event, hides its secrets and tells the listeners."""

    def __init__(self, *listeners: Listener, clock: Callable[[], float] = time.time) -> None:
        self.listeners = list(listeners)
        self.warnings: list[str] = []
        self.secrets = Secrets()
        """Empty until the run's settings are known."""
        self._clock = clock
        self._lock = threading.RLock()

    def emit(self, event: Event) -> None:
        """Tell each listener in turn, on the caller's thread."""
        event = self.secrets.hidden_in(dataclasses.replace(event, time=round(self._clock(), 3)))
        with self._lock:
            for listener in list(self.listeners):
                listener(event)

    def warn(self, message: str) -> None:
        """Emit a warning, unless the same one has been given."""
        if message not in self.warnings:
            self.warnings.append(message)
            self.emit(Warned(message=message))

    @contextlib.contextmanager
    def heard_by(self, *listeners: Listener | None) -> Iterator[None]:
        """Add listeners for the length of a `with` block."""
        added = [listener for listener in listeners if listener]
        self.listeners += added
        try:
            yield
        finally:
            for listener in added:
                self.listeners.remove(listener)
