"""The guard's own exceptions: finding them in a framework's, and stopping who ignores them."""

from ..breaker import BreakerOpen
from ..budget import LimitReached

REFUSALS_TO_IGNORE = 200
MOST_CAUSES = 20


class Runaway(BaseException):
    """Stops an agent that catches every `Exception`, and would try again for ever."""


def refusal_in(error: BaseException | None, depth: int = 0) -> BaseException | None:
    """The guard's own exception inside an error's causes or group, if there is one."""
    if error is None or depth > MOST_CAUSES:
        return None
    if isinstance(error, LimitReached | BreakerOpen | Runaway):
        return error
    if isinstance(error, BaseExceptionGroup):
        found = [refusal_in(each, depth + 1) for each in error.exceptions]
        return found[0] if all(found) else None
    return refusal_in(error.__cause__, depth + 1) if isinstance(error, Exception) else None
