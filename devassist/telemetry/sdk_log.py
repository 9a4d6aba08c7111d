"""Collects the SDK's log, where alone it tells of bad settings and refusals.

Left to Python, those lines would be printed with tracebacks, and some quote a header's key.
"""

import contextlib
import logging
from collections.abc import Iterator
from contextvars import ContextVar

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (heard := _heard.get()) is None:
            return
        if record.name == "opentelemetry.util.re":  # It quotes the header, and so a key.
            heard.append("an entry of OTEL_EXPORTER_OTLP_HEADERS is not name=value")
        else:
            heard.append(record.getMessage().partition("\n")[0].rstrip("."))


_COLLECTOR = _Collector(logging.WARNING)


@contextlib.contextmanager
def complaints() -> Iterator[list[str]]:
    """Collect what the SDK logs in this thread. An application's own handlers still get it too."""
    # It stays, because an export that we stopped waiting for may complain much later.
    logging.getLogger("opentelemetry").addHandler(_COLLECTOR)
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)
