"""From whatever an SDK raises to a `ProviderError` that gives the cause in one line."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from devassist import ContextOverflow, ProviderError, TokenUsage
from devassist.guard import may_be_billed

LONGEST_QUOTE = 300
OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|maximum context length"
    r"|input token count.*exceeds|exceeds? (the )?(available )?context (length|limit|size|window)"
    r"|context length is only|maximum model length|too large for model|input is too long"
)
# Not "exceeded your current quota": Gemini says that of a limit per minute too.
SPENT_QUOTA = re.compile(
    r"insufficient_quota|credit.balance|spend_limit|billing_error|quotaid\W+\w*perday"
)
WRONG_KEY = re.compile(r"api_key_invalid|invalid_api_key|authentication_error")
UNKNOWN_MODEL = re.compile(r"model_not_found|invalid_model|not a valid model|model identifier is")
BUSY = re.compile(r"rate.?limit|too.many.requests|throttl|overloaded|resource_exhausted")
# No wait helps a request that is larger than a whole minute's allowance.
OVER_THE_ALLOWANCE = re.compile(r"request too large.*tokens per min")
MALFORMED_CALL = ("tool_use_failed", "output_parse_failed")
CREDENTIALS = re.compile(r"credential|token|auth|refresh|profile", re.IGNORECASE)
BAD_REQUEST = re.compile(r"invalid_(request|prompt|argument)|policy|permission_error|validationexc")
SECONDS = r"\d+(?:\.\d+)?"
DURATION = rf"({SECONDS}) ?(ms|milli|h|m|s)[a-z]* ?"
UNITS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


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

    def __init__(self, reason: object, usage: TokenUsage | None = None) -> None:
        super().__init__(reason)
        self.usage = usage


class Unsendable(Exception):
    """A setting of this machine keeps the request from being made. The argument says which."""


class MalformedCall(ProviderError):
    """The service refused a call that its own model wrote."""

    def __init__(self, message: str, written: str) -> None:
        super().__init__(message, transient=True)
        self.written = written


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """A service, with what to tell a person when it fails."""

    url: str
    model: str
    key: str | None = field(repr=False)
    key_variable: str
    is_token: bool = False
    """Whether the key is a bearer token, where the service has another header for keys."""
    if_unreachable: str = "check the network and --base-url"
    if_unknown_model: str = "check --model and --base-url"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def root(self) -> str:
        """The URL without its query, for an SDK to add a path to."""
        return urlsplit(self.url)._replace(query="", fragment="").geturl().rstrip("/")

    def quote(self, text: object) -> str:
        """A server's text as one short line without the key. Servers echo keys, and send pages."""
        words = str(text).replace(self.key, "[key]") if self.key else str(text)
        words = "".join(c if c.isprintable() else " " for c in words)
        return " ".join(words.split())[:LONGEST_QUOTE].rstrip(".")


@contextlib.contextmanager
def as_provider_errors(endpoint: Endpoint, was_sent: Callable[[], bool]) -> Iterator[None]:
    """Turn whatever is raised inside into a `ProviderError`."""
    try:
        yield
    except Exception as error:  # The SDKs do not check replies, so a bad one can raise anything.
        if isinstance(error, ImportError):
            raise ProviderError(f"{endpoint.quote(error)}; install devassist-agent again") from None
        if not was_sent():
            raise _unsent(error, endpoint) from None
        explained = _explained(error, endpoint)
        explained.may_be_billed = may_be_billed(error) and not _is_proxy_failure(error)
        raise explained from None


def _unsent(error: Exception, endpoint: Endpoint) -> ProviderError:
    why = f"no request was made to {endpoint.host}: {endpoint.quote(error)}"
    if not (endpoint.key or isinstance(error, Unsendable)) and CREDENTIALS.search(repr(error)):
        return ProviderError(f"{why}. Set {endpoint.key_variable}")
    return ProviderError(why)


def _is_proxy_failure(error: BaseException) -> bool:
    """Whether a SOCKS proxy answered nonsense, for which httpx has no error of its own."""
    return any(type(e).__module__.startswith("socksio") for e in (error, error.__cause__))


def _explained(error: Exception, endpoint: Endpoint) -> ProviderError:
    import httpx2

    host = endpoint.host
    if isinstance(error, Declined):
        why = f"{endpoint.model} declined to answer ({endpoint.quote(error)})"
        return ProviderError(why, usage=error.usage)
    if _is_proxy_failure(error):
        return ProviderError(
            f"cannot reach {host}: the proxy does not speak SOCKS5", transient=True
        )
    for cause in (error, error.__cause__):
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            why = f"cannot reach {host} ({endpoint.quote(cause)})"
            if "certificate" in str(cause).lower():
                return ProviderError(f"{why}; to trust its issuer, set SSL_CERT_FILE")
            return ProviderError(f"{why}; {endpoint.if_unreachable}", transient=True)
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
    # First, since the model's words in it could match any of the patterns.
    if isinstance(error, dict) and error.get("code") in MALFORMED_CALL:
        return MalformedCall(cause, str(error.get("failed_generation") or ""))
    if "anthropic-workspace-id" in everything:
        return ProviderError(f"{cause}. Set ANTHROPIC_WORKSPACE_ID to the workspace's id")
    if status == 402 or SPENT_QUOTA.search(everything):
        return ProviderError(f"{cause}. The quota is spent: add credit or choose another --model")
    if status in (401, 403) or WRONG_KEY.search(everything):
        return ProviderError(f"{cause}. Check the key in {endpoint.key_variable}")
    is_too_long = status != 429 and OVERFLOW.search(everything)
    if status == 413 or is_too_long or OVER_THE_ALLOWANCE.search(everything):
        return ContextOverflow(cause)
    if status == 404 or UNKNOWN_MODEL.search(everything):
        return ProviderError(f"{cause}. No model {endpoint.model}: {endpoint.if_unknown_model}")
    if status and status < 400:
        return ProviderError(f"{cause}. Redirects are not followed: correct --base-url")
    wait = _retry_after(getattr(response, "headers", {}), everything)
    if status in (429, 503, 529) or (not status and BUSY.search(everything)):
        return ProviderError(cause, transient=True, retry_after=wait, busy=True)
    if status in (408, 409) or status >= 500 or not (status or BAD_REQUEST.search(everything)):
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
    # Gemini sends no header, and nor can an error inside a stream.
    if asked := re.search(
        rf'(?:"retrydelay": "|(?:again|retry) (?:in|after) )((?:{DURATION})+)', body
    ):
        return sum(float(n) * UNITS[unit] for n, unit in re.findall(DURATION, asked[1]))
    return None
