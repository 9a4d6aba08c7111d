"""Breaking a long silence, so that neither a person nor a CI service takes a wait for a hang."""

import threading
import time
from collections.abc import Callable

INTERVAL_SECONDS = 20


class Heartbeat:
    """A thread that calls `beat` whenever nothing has been printed for `interval` seconds."""

    def __init__(self, beat: Callable[[], None], interval: float) -> None:
        self._beat, self._interval = beat, interval
        self._last_output = time.monotonic()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Stop the thread and wait for it, so that no beat lands in what is printed next."""
        self._stopped.set()
        self._thread.join()

    def note_output(self) -> None:
        self._last_output = time.monotonic()

    def _run(self) -> None:
        while not self._stopped.wait(self._seconds_to_beat()):
            if self._seconds_to_beat() <= 0:
                self.note_output()
                self._beat()

    def _seconds_to_beat(self) -> float:
        return self._last_output + self._interval - time.monotonic()
