"""How often a failed request is sent again, and after what wait."""

from ..messages import ProviderError

ATTEMPTS = 5
ATTEMPTS_IF_BUSY = 9  # The waits come to 91 s, which outlasts a limit per minute.
ATTEMPTS_IF_ASKED_TO_WAIT = 20
FIRST_WAIT_SECONDS = 0.5
LONGEST_OWN_WAIT_SECONDS = 30
LONGEST_OWN_WAIT_IF_ASKED = 4  # The service knows better when it will have room.


def wait_after(error: ProviderError, attempt: int, *, has_another_model: bool) -> float | None:
    """The seconds to wait after this failed attempt, counted from 1, or None to give up."""
    most, is_asked = ATTEMPTS, error.retry_after is not None
    # With another model at hand, climbing is quicker. And each billed failure takes from the caps.
    if not (has_another_model or error.may_be_billed or error.usage):
        if is_asked:
            most = ATTEMPTS_IF_ASKED_TO_WAIT
        elif error.busy:
            most = ATTEMPTS_IF_BUSY
    if not error.transient or attempt >= most:
        return None
    longest = LONGEST_OWN_WAIT_IF_ASKED if is_asked else LONGEST_OWN_WAIT_SECONDS
    own = min(FIRST_WAIT_SECONDS * 2.0 ** (attempt - 1), longest)
    return max(error.retry_after or 0, own)
