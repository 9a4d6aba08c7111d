"""Stops calling something that keeps failing, and tries it again after a rest."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol


@dataclass(frozen=True, kw_only=True)
class BreakerPolicy:
    """When a breaker opens, how long it rests, and when it closes."""

    failures: int = 3
    """The failures in a row that open the breaker."""
    seconds: float = 30
    """The seconds that the breaker stays open."""
    successes: int = 1
    """The successes in a row that close a half-open breaker."""
    probe_seconds: float = 120
    """After this long a probe is taken for dead, and another call may be one."""


@dataclass(frozen=True, kw_only=True)
class BreakerState:
    """What a store keeps of one breaker. The default is a closed one."""

    failures: int = 0
    successes: int = 0
    opened: float | None = None
    """When it opened, by the breaker's clock. None while it is closed."""
    probe_until: float | None = None
    """When the lease of the call that probes it ends, if one does."""


class BreakerStore(Protocol):
    """A place for breakers' states, by name, which several processes may share."""

    def update(self, name: str, change: Callable[[BreakerState], BreakerState]) -> BreakerState:
        """Replace the state with `change(state)`, atomically, and return the new one.

        An unknown name has `BreakerState()`. `change` may be called more than once.
        """


class MemoryStore:
    """A `BreakerStore` for the threads of one process."""

    def __init__(self) -> None:
        self._states: dict[str, BreakerState] = {}
        self._lock = threading.Lock()

    def update(self, name: str, change: Callable[[BreakerState], BreakerState]) -> BreakerState:
        with self._lock:
            self._states[name] = state = change(self._states.get(name) or BreakerState())
            return state


class BreakerOpen(Exception):
    """A call was refused, because its breaker is open."""


class Breaker:
    """A circuit breaker: it refuses calls to something that keeps failing, until it has rested.

    Breakers with the same `store` and `name` are one, in whichever process.
    """

    def __init__(
        self,
        policy: BreakerPolicy | None = None,
        clock: Callable[[], float] | None = None,
        *,
        store: BreakerStore | None = None,
        name: str = "default",
    ) -> None:
        self._policy, self._name = policy or BreakerPolicy(), name
        self._store = MemoryStore() if store is None else store
        self._clock = clock or (time.monotonic if store is None else time.time)

    @property
    def state(self) -> Literal["closed", "open", "half_open"]:
        """Whether calls pass (`closed`), are refused (`open`), or one may probe (`half_open`)."""
        opened = self._store.update(self._name, lambda state: state).opened
        if opened is None:
            return "closed"
        return "open" if self._clock() < opened + self._policy.seconds else "half_open"

    @contextlib.contextmanager
    def calling(self, *, ignoring: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
        """Wrap one call. An exception is a failure, unless it is among those to ignore.

        Raises `BreakerOpen` while open, and while another call is the probe of a half-open one.
        """
        probe = self._admit()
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
            self._store.update(self._name, lambda state: self._after(state, succeeded, probe))

    def _admit(self) -> float | None:
        """Let a call in, or raise `BreakerOpen`.

        Returns the end of its lease, if it is the probe.
        """
        now, policy = self._clock(), self._policy
        lease: float | None = None

        def take_lease(state: BreakerState) -> BreakerState:
            nonlocal lease
            is_due = state.opened is not None and now >= state.opened + policy.seconds
            is_free = state.probe_until is None or now >= state.probe_until
            lease = now + policy.probe_seconds if is_due and is_free else None
            return state if lease is None else replace(state, probe_until=lease)

        opened = self._store.update(self._name, take_lease).opened
        if opened is not None and lease is None:
            rest = max(1, math.ceil(opened + policy.seconds - now))
            raise BreakerOpen(f"it keeps failing, so it is not called for another {rest} s")
        return lease

    def _after(
        self, state: BreakerState, succeeded: bool | None, probe: float | None
    ) -> BreakerState:
        is_probe = probe is not None and probe == state.probe_until
        if state.opened is not None and not is_probe:
            return state  # It began before the breaker opened, or outlived its lease.
        if succeeded is None:
            return replace(state, probe_until=None)
        if not succeeded:
            opens = is_probe or state.failures + 1 >= self._policy.failures
            return BreakerState(
                failures=state.failures + 1, opened=self._clock() if opens else None
            )
        if is_probe and state.successes + 1 < self._policy.successes:
            return BreakerState(successes=state.successes + 1, opened=state.opened)
        return BreakerState()


class Breakers(dict[str, Breaker]):
    """Breakers by name, each made on first use from its row of settings over the `default` row."""

    def __init__(self, rows: Mapping[str, Mapping[str, float]], store: BreakerStore) -> None:
        self._rows, self._store = rows, store

    def __missing__(self, name: str) -> Breaker:
        row: dict[str, Any] = {**self._rows.get("default", {}), **self._rows.get(name, {})}
        row.pop("retries", None)
        return self.setdefault(name, Breaker(BreakerPolicy(**row), store=self._store, name=name))
