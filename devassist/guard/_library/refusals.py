"""The guard's own exceptions: finding them in a framework's, and stopping who ignores them."""

from ..breaker import BreakerOpen
from ..budget import LimitReached

REFUSALS_TO_IGNORE = 200


class Runaway(BaseException):
    """For an agent that catches every `Exception` and would try again for ever."""


def refusal_in(error: BaseException | None, depth: int = 0) -> BaseException | None:
    if error is None or depth > 20 or isinstance(error, LimitReached | BreakerOpen | Runaway):
        return error if depth <= 20 else None
    if isinstance(error, BaseExceptionGroup):
        found = [refusal_in(each, depth + 1) for each in error.exceptions]
        return found[0] if all(found) else None
    return refusal_in(error.__cause__, depth + 1) if isinstance(error, Exception) else None
