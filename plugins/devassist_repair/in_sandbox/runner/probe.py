"""What we use of the probe, which has this name only in the sandbox."""

from __future__ import annotations

from typing import Any, Protocol, Sequence

from devassist_probe import driver, report  # type: ignore[import-not-found]

PROJECT: str = report.PROJECT
params: dict[str, Any] = report.plan["params"]
relative = report.relative
tell_host = driver.tell_host
in_a_fork = driver.in_a_fork
fall_silent = driver.fall_silent


class ProbeSession(Protocol):
    """The collected tests, each id with its file, and a way to run one."""

    tests: dict[str, str]
    collection_errors: list[str]

    def run(self, test_id: str, next_id: str | None = None) -> str: ...


def in_pairs(tests: Sequence[str]) -> list[tuple[str, str | None]]:
    """Pair each test with the next, so that the fixtures they share stay set up."""
    return list(zip(tests, [*tests[1:], None]))
