"""Which of the original's failures must turn green."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..runners.outcomes import COMMAND, CaseResult
from ..runners.selection import NamedTests, is_selected


@dataclass(frozen=True)
class Plan:
    """The test plan of a run. Whatever it does not require is `already_failing`."""

    targets: tuple[str, ...] = ()
    named: NamedTests | None = None
    """None if there is no request."""

    @property
    def has_request(self) -> bool:
        return self.named is not None

    def asked_for(self, failures: Iterable[CaseResult]) -> list[CaseResult]:
        """The failures that the user pointed at: by `--target`, by name, or by giving no request."""
        if self.targets:
            return [case for case in failures if self.is_targeted(case)]
        return [case for case in failures if not self.named or self.named.includes(case)]

    def required(self, failures: list[CaseResult], is_reproduced: bool = False) -> list[CaseResult]:
        """The failures that must turn green.

        With none pointed at, only a test that reproduces the request excuses them.
        """
        asked = self.asked_for(failures)
        return asked if asked or self.targets or is_reproduced else failures

    def is_targeted(self, case: CaseResult) -> bool:
        """Whether `--target` takes in the test. With no target, it takes in all."""
        if not self.targets or (case.id == COMMAND and not case.covers):
            return True
        return any(is_selected(target, case) for target in self.targets)
