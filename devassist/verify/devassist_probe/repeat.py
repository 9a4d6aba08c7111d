"""A driver that runs the tests several times over, each time from the same state."""

from __future__ import annotations

import time

from .driving import Session, in_a_fork, tell_host
from .report import plan


def drive(session: Session) -> None:
    ids = list(session.tests)
    settings = plan["params"]
    enough = time.monotonic() + settings["seconds"]

    def run_all() -> dict[str, str]:
        return {test: session.run(test, after) for test, after in zip(ids, [*ids[1:], None])}

    for _ in range(settings["times"]):
        tell_host(outcomes=in_a_fork(run_all, settings["timeout"]) or {})
        if time.monotonic() > enough:
            break
