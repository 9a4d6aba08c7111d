"""From whatever an SDK raises to a `ProviderError` that gives the cause in one line."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from devassist import ContextOverflow, ProviderError
from devassist.guard import may_be_billed

LONGEST_QUOTE = 300
OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|maximum context length"
    r"|input token count.*exceeds|exceeds? (the )?(available )?context (length|limit|size|window)"
)
# Not "exceeded your current quota": Gemini says that of a limit per minute too.
SPENT_QUOTA = re.compile(
    r"insufficient_quota|credit.balance|spend_limit|billing_error|quotaid\W+\w*perday"
)
WRONG_KEY = re.compile(r"api_key_invalid|invalid_api_key|authentication_error")
UNKNOWN_MODEL = re.compile(r"model_not_found|invalid_model|not a valid model")
BAD_REQUEST = re.compile(r"invalid_(request|prompt|argument)|policy|permission_error")
SECONDS = r"\d+(?:\.\d+)?"


class ErrorReply(Exception):
    """An error that the service sent and no SDK raised."""

    def __init__(self, body: object, response: object = None) -> None:
        self.body, self.response = body, response


class Unfinished(Exception):
    """A stream ended without its terminal event."""


class Overlong(Exception):
    """A reply ran far past its limit, and was not read to its end."""


class Declined(Exception):
    """The model or its filter would not answer. The argument is the service's reason."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """A service, with what to tell a person when it fails."""

    url: str
    model: str
    key: str | None = field(repr=False)
    key_variable: str
    if_unreachable: str = "check the network and --base-url"
    if_unknown_model: str = "check --model and --base-url"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def quote(self, text: object) -> str:
        """A server's text as one short line without the key. Servers echo keys, and send pages."""
        words = str(text).replace(self.key, "[key]") if self.key else str(text)
        words = "".join(c if c.isprintable() else " " for c in words)
        return " ".join(words.split())[:LONGEST_QUOTE].rstrip(".")


@contextlib.contextmanager
def as_provider_errors(endpoint: Endpoint) -> Iterator[None]:
    """Turn whatever is raised inside into a `ProviderError`."""
    try:
        yield
    except Exception as error:  # The SDKs do not check replies, so a bad one can raise anything.
        explained = _explained(error, endpoint)
        explained.may_be_billed = not isinstance(error, ImportError) and may_be_billed(error)
        raise explained from None


def _explained(error: Exception, endpoint: Endpoint) -> ProviderError:
    import httpx2

    host = endpoint.host
    if isinstance(error, ImportError):
        return ProviderError(f"{endpoint.quote(error)}; install devassist-agent again")
    if isinstance(error, Declined):
        return ProviderError(f"{endpoint.model} declined to answer ({endpoint.quote(error)})")
    for cause in (error, error.__cause__):
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            why = f"cannot reach {host} ({endpoint.quote(cause)}); {endpoint.if_unreachable}"
            return ProviderError(why, transient=True)
        if isinstance(cause, httpx2.TimeoutException):
            return ProviderError(f"{host} did not finish its reply in time", transient=True)
        if isinstance(cause, httpx2.RequestError):
            return ProviderError(f"{host} dropped the connection", transient=True)
    body = getattr(error, "body", None) or getattr(error, "details", None)
    response = getattr(error, "response", None)
    if body or response is not None:
        return _refusal(body, response, endpoint)
    if isinstance(error, Unfinished):
        return ProviderError(f"{host} ended its reply early", transient=True)
    detail = endpoint.quote(f"{type(error).__name__}: {error}".partition("Raw response")[0].strip())
    why = f"{host} sent a reply that cannot be read ({detail}); check --base-url"
    return ProviderError(why, transient=True)


def _refusal(body: Any, response: Any, endpoint: Endpoint) -> ProviderError:
    error = _innermost(body)
    status = _status(error, response)
    everything = json.dumps(body, default=str).lower()
    said = endpoint.quote(_message(error))
    cause = f"{endpoint.host} answered {status or 'with an error'}" + (f": {said}" if said else "")
    if status == 402 or SPENT_QUOTA.search(everything):
        return ProviderError(f"{cause}. The quota is spent: add credit or choose another --model")
    if status in (401, 403) or WRONG_KEY.search(everything):
        return ProviderError(f"{cause}. Check the key in {endpoint.key_variable}")
    if status == 413 or (status != 429 and OVERFLOW.search(everything)):
        return ContextOverflow(cause)
    if status == 404 or UNKNOWN_MODEL.search(everything):
        return ProviderError(f"{cause}. No model {endpoint.model}: {endpoint.if_unknown_model}")
    if status and status < 400:
        return ProviderError(f"{cause}. Redirects are not followed: correct --base-url")
    if status in (408, 409, 429) or status >= 500 or not (status or BAD_REQUEST.search(everything)):
        wait = _retry_after(getattr(response, "headers", {}), everything)
        return ProviderError(cause, transient=True, retry_after=wait)
    return ProviderError(cause)


def _innermost(body: Any) -> Any:
    while isinstance(body, dict) and body.get("error"):
        body = body["error"]
    return body


def _status(error: Any, response: Any) -> int:
    """An error's HTTP status, or zero for one in mid-stream that names none."""
    status: int = getattr(response, "status_code", 200)
    if status != 200:
        return status
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 0


def _message(error: Any) -> str:
    if isinstance(error, dict):
        error = error.get("message") or error.get("detail") or error
    text = str(error or "")
    return "a web page" if text.lstrip().startswith("<") else text


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    header = headers.get("retry-after", "").strip()
    if re.fullmatch(SECONDS, header):
        return float(header)
    with contextlib.suppress(ValueError, OverflowError):
        return max(email.utils.parsedate_to_datetime(header).timestamp() - time.time(), 0)
    in_body = re.search(f'"retrydelay": "({SECONDS})s"', body)  # Gemini sends no header.
    return float(in_body[1]) if in_body else None
