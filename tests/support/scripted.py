"""A Chat Completions server on loopback that plays a script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .projects import FIXED


@dataclass
class Turn:
    """A reply in full. A step may also be text, a call, a list of calls, or a function."""

    text: str | None = None
    calls: list = field(default_factory=list)
    finish_reason: str = "stop"
    usage: dict | None = None
    """Default: a token for every five bytes of the request, and ten of output."""


@dataclass
class Fault:
    status: int
    code: str = "failed"
    headers: dict = field(default_factory=dict)


def call(name, /, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def write(path, content):
    return call("write_file", file_path=path, content=content)


def edit(path, old, new):
    return call("edit_file", file_path=path, old=old, new=new)


def shell(command):
    return call("run_command", command=command)


FIX = write("stats.py", FIXED)
FINISH = call("finish", summary="It divided by one too many.")
GIVE_UP = call("give_up", reason="Nothing found.")


class ScriptedModel(ThreadingHTTPServer):
    """The last step repeats."""

    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.requests, self.sizes = steps, [], []
        self.stopped = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.options = {"model": "chat:scripted", "base_url": self.url}
        self.flags = ["--model", "chat:scripted", "--base-url", self.url]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Some tests kill the client."""

    @property
    def briefing(self):
        return self.requests[0]["messages"][1]["content"]

    @property
    def results(self):
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    @property
    def everything_sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def next_step(self, body):
        self.sizes.append(len(body))
        self.requests.append(json.loads(body))
        step = self.steps[min(len(self.requests), len(self.steps)) - 1]
        step = step() if callable(step) else step
        if isinstance(step, str):
            return Turn(step)
        if isinstance(step, dict | list):
            return Turn(
                calls=step if isinstance(step, list) else [step], finish_reason="tool_calls"
            )
        return step


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        step = self.server.next_step(body)
        if isinstance(step, Fault):
            error = {"message": step.code.replace("_", " "), "code": step.code, "type": step.code}
            return self.reply(step.status, json.dumps({"error": error}), step.headers)
        number = len(self.server.requests)
        calls = [{"index": n, "id": f"c{number}_{n}", **c} for n, c in enumerate(step.calls)]
        message = {"role": "assistant", "content": step.text, "tool_calls": calls or None}
        usage = step.usage or {"prompt_tokens": len(body) // 5, "completion_tokens": 10}
        choice = {"index": 0, "finish_reason": step.finish_reason}
        if not json.loads(body).get("stream"):
            choices = [choice | {"message": message}]
            return self.reply(200, json.dumps({"choices": choices, "usage": usage}), {})
        chunks = [{"choices": [choice | {"delta": message}]}, {"choices": [], "usage": usage}]
        events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        return self.reply(200, events, {"Content-Type": "text/event-stream"})

    def reply(self, status, text, headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
