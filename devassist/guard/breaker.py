"""Stops calling something that keeps failing, and tries it again after a rest."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class BreakerPolicy:
    failures: int = 3
    """In a row, to open it."""
    seconds: float = 30
    """That it stays open."""
    successes: int = 1
    """In a row while half-open, to close it."""


class BreakerOpen(Exception):
    pass


class Breaker:
    def __init__(
        self, policy: BreakerPolicy | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._policy, self._clock = policy or BreakerPolicy(), clock
        self._lock = threading.Lock()
        self._failures = self._successes = 0
        self._opened: float | None = None
        self._is_probing = False

    @property
    def state(self) -> Literal["closed", "open", "half_open"]:
        if self._opened is None:
            return "closed"
        return "open" if self._clock() < self._opened + self._policy.seconds else "half_open"

    @contextlib.contextmanager
    def calling(self, *, ignoring: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
        """Wrap one call. An exception is a failure, unless it is among those to ignore.

        Raises `BreakerOpen` while open, and while another call is the probe of a half-open one.
        """
        is_probe = self._admit()
        succeeded = None
        try:
            yield
            succeeded = True
        except ignoring:
            raise
        except (Exception, SystemExit):
            succeeded = False
            raise
        finally:
            self._record(succeeded, is_probe)

    def _admit(self) -> bool:
        with self._lock:
            if self._opened is None:
                return False
            if self.state == "open" or self._is_probing:
                rest = max(1, math.ceil(self._opened + self._policy.seconds - self._clock()))
                raise BreakerOpen(f"it keeps failing, so it is not called for another {rest} s")
            self._is_probing = True
            return True

    def _record(self, succeeded: bool | None, is_probe: bool) -> None:
        with self._lock:
            self._is_probing = self._is_probing and not is_probe
            if succeeded is None or (self._opened is not None and not is_probe):
                return
            self._failures = 0 if succeeded else self._failures + 1
            self._successes = self._successes + 1 if succeeded and is_probe else 0
            if not succeeded and (is_probe or self._failures >= self._policy.failures):
                self._opened = self._clock()
            elif self._successes >= self._policy.successes:
                self._opened, self._successes = None, 0
