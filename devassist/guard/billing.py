"""What clients and adapters must agree on about a model service: its prices and its failures."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

PRICE_LISTS = {"api.openai.com": "openai", "api.anthropic.com": "anthropic"}
NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "UnsupportedProtocol", "ProxyError")
GAVE_UP_WAITING = (408, 502, 504, 524)  # The model behind it may have gone on.
LONGEST_PAUSE_SECONDS = 60


def price_list(vendor: str, host: str) -> str:
    """That of the host's owner, if known. Any other is taken for a way to the SDK's `vendor`."""
    return PRICE_LISTS.get(host, vendor)


def is_openai_itself(vendor: str, host: str) -> bool:
    """As against a compatible server."""
    return vendor == "azure" or f".{host}".endswith(".openai.com")


def was_turned_away(error: BaseException | None) -> bool:
    """Whether a request that failed so is sure to have cost nothing."""
    for _ in range(5):
        if isinstance(status := getattr(error, "status_code", None), int):
            return is_refusal(status)
        if type(error).__name__ in NEVER_SENT:
            return True
        error = error and error.__cause__
    return False


def is_refusal(status: int) -> bool:
    return status >= 300 and status not in GAVE_UP_WAITING


class Retries:
    """Those of OpenAI's or Anthropic's SDK, for a caller that makes them with a reservation each."""

    def __init__(self, most: int) -> None:
        self._pauses: Iterator[float] = itertools.islice(_doubling(), most)

    def pause_after(self, error: Exception) -> float:
        """In seconds. Raises `error` if the request is not to be made again."""
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        if not _may_pass(error, headers) or (pause := next(self._pauses, None)) is None:
            raise error
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            with contextlib.suppress(ValueError):
                if (asked := float(headers.get(name, "")) * unit) >= 0:
                    return min(asked, LONGEST_PAUSE_SECONDS)
        return pause


def _doubling() -> Iterator[float]:
    return itertools.chain((0.5, 1, 2, 4), itertools.repeat(8))


def _may_pass(error: Exception, headers: Any) -> bool:
    if isinstance(status := getattr(error, "status_code", None), int):
        usual = status in (408, 409, 429) or status >= 500
        return {"true": True, "false": False}.get(headers.get("x-should-retry"), usual)
    return any(kind.__name__ == "APIConnectionError" for kind in type(error).__mro__)
