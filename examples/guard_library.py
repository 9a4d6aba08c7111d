"""Caps, a breaker and a verifier around a hand-written agent. Needs no key and no network.

python examples/guard_library.py
"""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from openai import OpenAI

from devassist.guard import Guard, GuardContext, is_json_object

PRICES = {"toy": {"input": 2, "output": 10}}  # Dollars per million tokens.
bills: list[float] = []


class ToyModel(BaseHTTPRequestHandler):
    """Uses every token it is allowed, and answers in JSON only when reminded."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][-1]["content"]
        given, made = len(prompt) // 4 + 8, request["max_tokens"]
        bills.append((2 * given + 10 * made) / 1e6)
        text = '{"capital": "Paris"}' if "JSON" in prompt else "It is Paris."
        reply = {
            "choices": [{"index": 0, "message": {"role": "assistant", "content": text}}],
            "usage": {"prompt_tokens": given, "completion_tokens": made},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: object) -> None:
        pass


def ask(context: GuardContext, prompt: str) -> str:
    reply = context.openai.chat.completions.create(
        model="toy", messages=[{"role": "user", "content": prompt}], max_tokens=1000
    )
    return reply.choices[0].message.content or ""


def stop_a_runaway(client: OpenAI) -> None:
    def agent(context: GuardContext) -> None:
        while True:
            ask(context, "Think about it some more.")

    result = Guard(max_cost=0.05, prices=PRICES, clients=[client]).run(agent)
    assert result.stop_reason == "max_cost"
    assert 0.04 < sum(bills) <= 0.05
    print(f"Runaway stopped after {len(bills)} calls: billed ${sum(bills):.4f} of $0.05.")


def open_a_breaker() -> None:
    tried = []

    def search(query: str) -> str:
        tried.append(query)
        raise ConnectionError("the search service is down")

    def agent(context: GuardContext) -> None:
        while True:
            with contextlib.suppress(ConnectionError):
                context.call_tool(search, "capital of France")

    guard = Guard()
    result = guard.run(agent)
    assert result.stop_reason == "breaker_open"
    assert (guard.circuit_breakers["search"].state, len(tried)) == ("open", 3)
    print(f"Breaker opened after {len(tried)} failures of search.")


def mend_an_answer(client: OpenAI) -> None:
    def agent(context: GuardContext) -> str:
        return ask(context, f"What is the capital of France? {context.retry_feedback or ''}")

    result = Guard(verify=is_json_object, prices=PRICES, clients=[client]).run(agent)
    assert result.ok and result.attempts == 2
    print(f"Rejected answer mended in attempt {result.attempts}: {result.output}")


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), ToyModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with OpenAI(base_url=f"http://127.0.0.1:{server.server_port}", api_key="none") as client:
        stop_a_runaway(client)
        open_a_breaker()
        mend_an_answer(client)
