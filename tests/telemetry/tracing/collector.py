"""An OTLP/HTTP collector on loopback."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Span:
    name: str
    id: str
    parent: str
    trace: str
    start: int
    end: int
    """In microseconds."""
    attributes: dict
    is_error: bool = False
    kind: int = 0
    events: tuple = ()
    resource: dict | None = None


def outline(spans):
    """The tree, a line a span; `!` marks an error."""
    names = ("gen_ai.tool.name", "devassist.verifier.name", "devassist.role")

    def lines(span, indent):
        detail = [span.attributes[name] for name in names if name in span.attributes]
        yield indent + " ".join([span.name, *detail, *["!"] * span.is_error])
        for child in ordered:
            if child.parent == span.id:
                yield from lines(child, indent + "  ")

    ordered = sorted(spans, key=lambda span: (span.start, span.end))
    roots = [span for span in ordered if span.parent not in {each.id for each in spans}]
    return [line for root in roots for line in lines(root, "")]


def as_dict(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}


class Collector(ThreadingHTTPServer):
    """`answers` gives a path's status, or `silence` or `trickle`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.answers = [], {}
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """The client leaves a slow answer."""

    @property
    def paths(self):
        return sorted({path for path, _, _ in self.requests})

    @property
    def everything(self):
        return b"".join(body for _, _, body in self.requests)

    @property
    def spans(self):
        return [
            Span(
                span.name,
                span.span_id.hex(),
                span.parent_span_id.hex(),
                span.trace_id.hex(),
                span.start_time_unix_nano // 1000,
                span.end_time_unix_nano // 1000,
                as_dict(span.attributes),
                span.status.code == span.status.STATUS_CODE_ERROR,
                span.kind,
                tuple((e.name, e.time_unix_nano // 1000) for e in span.events),
                as_dict(group.resource.attributes),
            )
            for body in self._bodies("traces")
            for group in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    def named(self, name):
        return sorted((span for span in self.spans if span.name == name), key=lambda s: s.start)

    def totals(self, name, by):
        """A counter's values, or a histogram's sums, by one label."""
        totals = {}
        for body in self._bodies("metrics"):
            [group] = ExportMetricsServiceRequest.FromString(body).resource_metrics
            for metric in (m for s in group.scope_metrics for m in s.metrics if m.name == name):
                values = [(p, p.as_int + p.as_double) for p in metric.sum.data_points]
                for point, value in values + [(p, p.sum) for p in metric.histogram.data_points]:
                    label = as_dict(point.attributes).get(by)
                    totals[label] = totals.get(label, 0) + value
        return totals

    def _bodies(self, signal):
        return [body for path, _, body in self.requests if path.endswith(signal)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        answer = self.server.answers.get(self.path, 200)
        if answer == "silence":
            self.server.stopped.wait()
            return
        self.send_response(200 if answer == "trickle" else answer)
        self.send_header("Content-Length", "100000" if answer == "trickle" else "0")
        self.end_headers()
        while answer == "trickle" and not self.server.stopped.wait(0.1):
            self.wfile.write(b" ")

    def log_message(self, *_):
        pass
