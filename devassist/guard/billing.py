"""The one table of which failed requests may be billed, and whose prices apply to a host."""

PRICE_LISTS = {"api.openai.com": "openai", "api.anthropic.com": "anthropic"}
NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "UnsupportedProtocol", "ProxyError")
"""By name, since httpx and httpx2 each have these classes."""
GAVE_UP_WAITING = (408, 502, 504, 524)
"""A gateway answers so while the model behind it may go on."""
MOST_CAUSES = 5


def may_be_billed(failure: BaseException | int | None) -> bool:
    """Whether a failed request may cost money, given its exception or its HTTP status.

    It is free only if it was never sent, or if the service turned it away. Whatever is not known
    to be free may be billed. So may any reply that had begun, which only the caller can know.
    """
    if isinstance(failure, int):
        return failure < 300 or failure in GAVE_UP_WAITING
    for _ in range(MOST_CAUSES):
        if failure is None:
            break
        if (status := _status_of(failure)) is not None:
            return may_be_billed(status)
        if type(failure).__name__ in NEVER_SENT:
            return False
        failure = failure.__cause__
    return True


def _status_of(error: BaseException) -> int | None:
    for holder in (error, getattr(error, "response", None)):
        if isinstance(status := getattr(holder, "status_code", None), int):
            return status
    return None


def price_list(vendor: str, host: str) -> str:
    """The genai-prices id for a host. One that is not known is taken for a proxy of `vendor`."""
    return PRICE_LISTS.get(host, vendor)


def is_openai_itself(vendor: str, host: str) -> bool:
    """Whether the service is OpenAI's or Azure's, and not just a compatible server."""
    return vendor == "azure" or f".{host}".endswith(".openai.com")
