import base64
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-conformance-4b1d7e90c2"
INPUT, CACHE_READ, CACHE_WRITE, ANSWER, REASONING = 1000, 600, 300, 20, 50


@dataclass
class Call:
    name: str
    arguments: str = "{}"
    id: str = "call_a"


@dataclass
class Turn:
    """Each comes after signed reasoning, where the protocol has that."""

    text: str = ""
    calls: list = field(default_factory=list)
    ending: str = "whole"
    """Or `cut_off`, `declined`."""
    has_usage: bool = True
    fault: str | None = None
    """The stream stops half-way: `truncated`, `dropped`, `error`, `stalled`, `kept_alive` or
    `endless`.
    """


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Refused(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Refused(rule)


def require_plain_object(schema):
    require(schema["type"] == "object", "a tool takes an object")
    require({"oneOf", "anyOf", "allOf"}.isdisjoint(schema), "no alternatives at the top level")


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Api(ThreadingHTTPServer):
    """The last step repeats. A subclass checks requests and words the replies."""

    root = ""
    content_type = "text/event-stream"
    keep_alive = b": still here\n\n"
    cache_read, cache_write = CACHE_READ, CACHE_WRITE

    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.requests, self.headers, self.paths = steps, [], [], []
        self.broken_rules, self.signatures = [], []
        self.stopped = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}{self.root}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def sign(self):
        """Bytes that are not text, and that the two base64 alphabets spell differently."""
        signature = b"\xfb\xff\xfe signed" + bytes([len(self.signatures)])
        self.signatures.append(base64.b64encode(signature).decode())
        return self.signatures[-1]

    def frame(self, event):
        return f"data: {json.dumps(event)}\n\n".encode()

    def answer(self, path, headers, body):
        self.requests.append(body)
        self.headers.append(headers)
        self.paths.append(path)
        try:
            self.check(path, headers, body)
        except (Refused, LookupError, TypeError, ValueError) as rule:
            self.broken_rules.append(repr(rule))
            return self.error(400, repr(rule))
        return self.steps[min(len(self.requests), len(self.steps)) - 1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # A client that gives up is part of some tests.

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = self.server.answer(self.path, self.headers, body)
        self.close_connection = True
        if isinstance(step, Raw):
            self.send_whole(step)
        elif step:
            self.send_stream(step)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in ({"Connection": "close"} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def send_whole(self, raw):
        text = raw.body if isinstance(raw.body, str) else json.dumps(raw.body)
        self.begin(raw.status, {"Content-Type": "application/json"} | raw.headers)
        self.wfile.write(text.encode())

    def send_stream(self, turn):
        api = self.server
        events = api.events(turn)
        if turn.fault:
            events = events[: len(events) // 2] + [api.stream_error] * (turn.fault == "error")
        self.begin(200, {"Content-Type": api.content_type, "Transfer-Encoding": "chunked"})
        for event in events:
            self.send_chunk(event if isinstance(event, bytes) else api.frame(event))
        if turn.fault == "stalled":
            api.stopped.wait()
        while turn.fault == "kept_alive" and not api.stopped.wait(0.02):
            self.send_chunk(api.keep_alive)
        while turn.fault == "endless" and not api.stopped.is_set():
            self.send_chunk(b"x" * 500_000)
        if turn.fault != "dropped":
            self.send_chunk(b"")

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
