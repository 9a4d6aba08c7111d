"""The SDK tells of bad settings and refusals only in its log, which Python would print."""

import contextlib
import logging
from collections.abc import Iterator
from contextvars import ContextVar

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


class _Ear(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (heard := _heard.get()) is None:
            return
        if record.name == "opentelemetry.util.re":  # It quotes the header, and so a key.
            heard.append("an entry of OTEL_EXPORTER_OTLP_HEADERS is not name=value")
        else:
            heard.append(record.getMessage().partition("\n")[0].rstrip("."))


_EAR = _Ear(logging.WARNING)


@contextlib.contextmanager
def complaints() -> Iterator[list[str]]:
    """What the SDK logs in this thread. An application's own handlers still get it too."""
    # It stays, because an export that we stopped waiting for may complain much later.
    logging.getLogger("opentelemetry").addHandler(_EAR)
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)
