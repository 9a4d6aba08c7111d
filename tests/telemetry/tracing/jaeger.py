"""A real Jaeger on loopback.

conda-forge's is 1.31, from before Jaeger took OTLP, so spans reach it through its Zipkin port.
"""

import contextlib
import socket
import subprocess

import urllib3

from support.machine import eventually, for_tests

from .collector import Span

PORT_FLAGS = (
    "query.http-server.host-port",
    "collector.zipkin.host-port",
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "query.grpc-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
)


@contextlib.contextmanager
def running_jaeger():
    program = for_tests("jaeger") / "bin" / "jaeger-all-in-one"
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in PORT_FLAGS]
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in held]
    flags = [f"--{flag}={address}" for flag, address in zip(PORT_FLAGS, addresses, strict=True)]
    # Or it would trace its own queries, and send that to its default ports.
    process = subprocess.Popen(
        [program, *flags, f"--reporter.grpc.host-port={addresses[3]}", "--log-level=error"],
        env={"JAEGER_DISABLED": "true"},
    )
    try:
        jaeger = Jaeger(*addresses[:2])
        assert eventually(lambda: jaeger.get("services") is not None)
        yield jaeger
    finally:
        process.kill()
        process.wait()


class Jaeger:
    def __init__(self, query, zipkin):
        self.url, self._zipkin = f"http://{query}", f"http://{zipkin}"

    def get(self, path):
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"{self.url}/api/{path}", retries=False).json()
        return None

    def take(self, spans):
        body = [
            {
                "traceId": span.trace,
                "id": span.id,
                **({"parentId": span.parent} if span.parent else {}),
                "name": span.name,
                "timestamp": span.start,
                "duration": span.end - span.start,
                "localEndpoint": {"serviceName": span.resource["service.name"]},
                "tags": {name: str(value) for name, value in span.attributes.items()}
                | ({"error": "true"} if span.is_error else {}),
                "annotations": [{"value": name, "timestamp": at} for name, at in span.events],
            }
            for span in spans
        ]
        assert urllib3.request("POST", f"{self._zipkin}/api/v2/spans", json=body).status == 202

    def spans_of(self, run):
        """Found as a person would: by the service and the run's id."""
        found = self.get(f"traces?service=devassist&tag=gen_ai.conversation.id:{run}")["data"]
        return [_span(span) for trace in found or () for span in trace["spans"]]


def _span(span):
    tags = {tag["key"]: tag["value"] for tag in span["tags"]}
    parent = next((reference["spanID"] for reference in span["references"]), "")
    times = span["startTime"], span["startTime"] + span["duration"]
    return Span(
        span["operationName"],
        span["spanID"],
        parent,
        span["traceID"],
        *times,
        tags,
        "error" in tags,
    )
