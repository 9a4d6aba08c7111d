"""The SDKs' retry policy, for the adapters.

An adapter reserves above the SDK, so a retry inside the SDK would be sent with no reservation of
its own and could pass a cap. It turns those off and makes them itself. The SDKs' policy is private.
"""

import contextlib
from typing import Any

FIRST_PAUSE_SECONDS, LONGEST_BACKOFF_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 8.0, 60


class Retries:
    """The retries that are left to one call."""

    def __init__(self, most: int) -> None:
        self._left, self._backoff = most, FIRST_PAUSE_SECONDS

    def pause_after(self, error: Exception) -> float:
        """The seconds to wait before the next try. Raises `error` if there is to be none."""
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        if self._left <= 0 or not _is_transient(error, headers):
            raise error
        self._left -= 1
        pause, self._backoff = self._backoff, min(2 * self._backoff, LONGEST_BACKOFF_SECONDS)
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            with contextlib.suppress(ValueError):
                if (asked := float(headers.get(name, "")) * unit) >= 0:
                    return min(asked, LONGEST_PAUSE_SECONDS)
        return pause


def _is_transient(error: Exception, headers: Any) -> bool:
    status = getattr(error, "status_code", None)
    if not isinstance(status, int):
        return any(kind.__name__ == "APIConnectionError" for kind in type(error).__mro__)
    if (advice := headers.get("x-should-retry")) in ("true", "false"):
        return bool(advice == "true")
    return status in (408, 409, 429) or status >= 500
