"""From LiteLLM's exceptions to a `ProviderError` that gives the cause in one line."""

import os
import re

from devassist import ContextOverflow, ProviderError

LONGEST_QUOTE = 300
SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET")
SHORTEST_SECRET = 8
SPENT_QUOTA = re.compile(r"insufficient_quota|credit.balance|spend_limit|quotaid\W+\w*perday", re.I)
OVERFLOW = re.compile(r"ContextWindowExceeded|context_length_exceeded|exceed_context_size")


def explained(error: Exception, key: str | None) -> ProviderError:
    error = getattr(error, "original_exception", None) or error
    status = getattr(error, "status_code", None)
    cause = _quoted(error, key)
    everything = " ".join(repr(link) + str(getattr(link, "body", "")) for link in _chain(error))
    if status == 402 or SPENT_QUOTA.search(everything):
        return ProviderError(f"{cause}. The quota is spent: add credit or choose another --model")
    if status in (401, 403):
        return ProviderError(f"{cause}. Check the vendor's key variable, or DEVASSIST_API_KEY")
    if status == 413 or OVERFLOW.search(everything):
        return ContextOverflow(cause)
    if status == 404:
        return ProviderError(f"{cause}. Check --model and --base-url")
    is_refusal = isinstance(status, int) and 400 <= status < 500 and status not in (408, 409, 429)
    if is_refusal or isinstance(error, ImportError):
        return ProviderError(cause)
    # LiteLLM gives a broken stream a 5xx status too, so only a 429 is known to be free.
    wait = _retry_after(error)
    return ProviderError(cause, transient=True, retry_after=wait, may_be_billed=status != 429)


def _chain(error: BaseException | None) -> list[BaseException]:
    """LiteLLM drops the vendor's error code and headers as it wraps an error."""
    links: list[BaseException] = []
    while error and error not in links:
        links.append(error)
        error = error.__cause__ or error.__context__
    return links


def _quoted(error: Exception, key: str | None) -> str:
    text = str(error).partition("Traceback (most recent")[0] or type(error).__name__
    exported = (value for name, value in os.environ.items() if SECRET_VARIABLE.search(name))
    for secret in filter(None, [key, *(s for s in exported if len(s) >= SHORTEST_SECRET)]):
        text = text.replace(secret, "[key]")
    text = re.sub(r"<(!doctype|html).*", "a web page", text, flags=re.I | re.S)
    words = "".join(c if c.isprintable() else " " for c in text).split()
    return " ".join(words)[:LONGEST_QUOTE].rstrip(".")


def _retry_after(error: Exception) -> float | None:
    for link in _chain(error):
        headers = getattr(getattr(link, "response", None), "headers", {})
        if re.fullmatch(r"\d+(\.\d+)?", seconds := headers.get("retry-after", "")):
            return float(seconds)
    return None
