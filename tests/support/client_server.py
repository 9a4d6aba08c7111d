"""A loopback model for three APIs. It uses every token it is allowed, and keeps its own bill."""

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
SILENT_SECONDS = 30
TEXT = '{"answer": 42}'


class GreedyModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.bills, self.questions = [], [], []
        self.faults = []
        """One a request: a status, `hang`, `trickle`, `stall`, `cut`, `gzip` or `no_usage`."""
        self.delay, self.bytes_a_token, self.count = 0, 1, 7000
        self.repeats_usage = False
        """In Anthropic's last delta, the only place where LangChain reads it."""
        self.has_outlasted_a_fault = False
        """Whether a client was still there when a `hang`, `trickle` or `stall` came to its end."""
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    @property
    def billed(self):
        return tuple(map(sum, zip((0, 0), *self.bills, strict=True)))


def chat(body, given, made):
    head = {"id": "c", "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}
    message, stop = {"role": "assistant", "content": TEXT}, {"index": 0, "finish_reason": "stop"}
    whole = head | {"object": "chat.completion", "choices": [stop | {"message": message}]}
    head["object"] = "chat.completion.chunk"
    events = [
        head | {"choices": [c]} for c in ({"index": 0, "delta": message}, stop | {"delta": {}})
    ]
    if body.get("stream_options", {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    return whole | {"usage": usage}, [*events, "[DONE]"]


def responses(body, given, made):
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    item = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    begun = {"id": f"resp_{given}", "object": "response", "model": body["model"], "output": []}
    usage = {"input_tokens": given, "output_tokens": made}
    whole = begun | {"status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": begun, "sequence_number": 0},
        {"type": "response.completed", "response": whole, "sequence_number": 1},
    ]


def messages(body, given, made):
    usage = {"input_tokens": given - 5, "cache_read_input_tokens": 5, "output_tokens": 1}
    begun = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    block, stop = {"type": "text", "text": TEXT}, {"stop_reason": "end_turn"}
    return begun | stop | {"content": [block], "usage": usage | {"output_tokens": made}}, [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": made}},
        {"type": "message_stop"},
    ]


def embeddings(body, given, made):
    return {"data": [{"index": 0, "embedding": [0.5]}], "usage": {"prompt_tokens": given}}, []


APIS = {"completions": chat, "responses": responses, "messages": messages, "embeddings": embeddings}


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # A client that gives up is part of some tests.

    def do_GET(self):
        self.reply(200, b'{"data": []}')

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = self.path.partition("?")[0].rpartition("/")[2]
        if name in ("count_tokens", "input_tokens"):
            server.questions.append(body)
            count = json.dumps({"input_tokens": server.count}).encode()
            return self.reply(200 if server.count else 404, count)
        server.requests.append(body)
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            return self.reply(fault, b"{}", {"Retry-After": "30" if fault == 429 else "0.001"})
        given = len(json.dumps(body.get("messages") or body["input"])) // server.bytes_a_token + 5
        limit = next((body[name] for name in LIMITS if name in body), 100_000)
        made = 0 if name == "embeddings" else limit * body.get("n", 1)
        server.bills.append((given, made))
        time.sleep(server.delay)
        if fault == "hang":
            return self.keep_silent()
        whole, events = APIS[name](body, given, made)
        if server.repeats_usage and name == "messages":
            events[-2]["usage"] = whole["usage"]
        if fault == "no_usage":
            del whole["usage"]
        kind = {"Content-Type": "text/event-stream"} if body.get("stream") else {}
        data = b"".join(map(frame, events)) if kind else json.dumps(whole).encode()
        if fault == "gzip":
            return self.reply(200, gzip.compress(data), kind | {"Content-Encoding": "gzip"})
        if fault in ("cut", "trickle", "stall"):
            data = frame(events[0]) if kind else b" "
        self.reply(200, data, kind)
        for _ in range({"trickle": 200, "stall": 12}.get(fault, 0)):
            if not server.stopped.wait(0.02):
                self.wfile.write(b": waiting\n\n" if kind else b" ")
        if fault == "trickle":
            server.has_outlasted_a_fault = True  # Or a write would have failed.
        return fault == "stall" and self.keep_silent()

    def keep_silent(self):
        if not self.server.stopped.wait(SILENT_SECONDS):
            self.server.has_outlasted_a_fault = True

    def reply(self, status, data, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
