"""From LiteLLM's exceptions to a `ProviderError` that gives the cause in one line."""

import os
import re

from devassist import ContextOverflow, ProviderError
from devassist.guard import may_be_billed

LONGEST_QUOTE = 300
SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET")
SHORTEST_SECRET = 8
SPENT_QUOTA = re.compile(r"insufficient_quota|credit.balance|spend_limit|quotaid\W+\w*perday", re.I)
OVERFLOW = re.compile(
    r"ContextWindowExceeded|context length is only|context_length_exceeded|exceed_context_size"
)
BUSY = re.compile(r"rate.?limit|overloaded", re.I)
WAIT = re.compile(r"(?:again|retry) (?:in|after) (?:(\d+)m)?(\d+(?:\.\d+)?) ?(ms|s)")


def provider_error(
    error: Exception, key: str | None, has_begun: bool, has_output: bool
) -> ProviderError:
    """The error to raise for one of LiteLLM's. `has_begun`: the reply's stream was open."""
    error = getattr(error, "original_exception", None) or error
    explained = _explained(error, key)
    # LiteLLM makes statuses up, such as 500 for a dropped connection, so its own errors are skipped.
    causes = [link for link in _chain(error) if not _is_litellms(link)]
    is_free = isinstance(error, ImportError) or (bool(causes) and not may_be_billed(causes[0]))
    explained.may_be_billed = has_output if explained.busy else has_begun or not is_free
    return explained


def _is_litellms(error: BaseException) -> bool:
    is_from_httpx = any(kind.__name__ == "HTTPStatusError" for kind in type(error).__mro__)
    return type(error).__module__.startswith("litellm.") and not is_from_httpx


def _explained(error: Exception, key: str | None) -> ProviderError:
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
    if status in (429, 503, 529) or BUSY.search(everything):
        return ProviderError(cause, transient=True, retry_after=_retry_after(error), busy=True)
    if "tool_use_failed" in everything:  # Groq refuses a call that its own model wrote.
        return ProviderError(cause, transient=True)
    is_refusal = isinstance(status, int) and 400 <= status < 500 and status not in (408, 409, 429)
    if is_refusal or isinstance(error, ImportError):
        return ProviderError(cause)
    return ProviderError(cause, transient=True, retry_after=_retry_after(error))


def _chain(error: BaseException | None) -> list[BaseException]:
    """An error and its causes, which hold the vendor's code and headers that LiteLLM drops."""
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
    if asked := WAIT.search(str(error)):  # An error inside a stream has no headers.
        return 60 * int(asked[1] or 0) + float(asked[2]) / (1000 if asked[3] == "ms" else 1)
    return None
