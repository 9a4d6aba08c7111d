import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from tracing.collector import Collector


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    """Sets variables, from none of the developer's."""
    for name in list(os.environ):
        if name.startswith("OTEL_") or name in ("TRACEPARENT", "TRACESTATE"):
            monkeypatch.delenv(name)

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.fixture
def collector(variables):
    with Collector() as server:
        variables(OTEL_EXPORTER_OTLP_ENDPOINT=server.url)
        yield server
