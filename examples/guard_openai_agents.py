"""A guard around an OpenAI Agents SDK run. It needs no key: the model is a script on loopback.

It needs the `openai-agents` extra.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents import Agent, OpenAIChatCompletionsModel, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from devassist.guard import Guard
from devassist.guard.openai_agents import GuardedRunner

set_tracing_disabled(True)  # Or the SDK sends its traces to OpenAI.
requests, outages = [], []


def reply_to(request):
    """What each of three poor models says next."""
    model, messages = request["model"], request["messages"]
    if model == "sloppy":
        return {"content": "It is 42." if len(messages) == 1 else '{"answer": 42}'}
    if "unavailable" in messages[-1]["content"]:
        return {"content": "The forecast is down."}
    function = {"name": request["tools"][0]["function"]["name"], "arguments": "{}"}
    return {"tool_calls": [{"id": f"c{len(requests)}", "type": "function", "function": function}]}


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        requests.append(json.loads(body))
        message = {"role": "assistant", **reply_to(requests[-1])}
        reply = {
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": len(body) // 4, "completion_tokens": 200},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = AsyncOpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="none")


def agent(model, *tools):
    return Agent(name=model, model=OpenAIChatCompletionsModel(model, client), tools=list(tools))


@function_tool
def search() -> str:
    return "Nothing yet."


@function_tool
def forecast() -> str:
    outages.append("down")
    raise ConnectionError("the weather service is down")


guard = Guard(max_cost=0.02, prices={"runaway": {"input": 2, "output": 10}})
result = GuardedRunner(guard).run_sync(agent("runaway", search), "Find it.", max_turns=1000)
assert result.stop_reason == "max_cost" and result.usage.cost_usd <= 0.02
assert result.usage.model_calls == len(requests) > 1
print(f"Cap: stopped after {len(requests)} calls, at ${result.usage.cost_usd:.4f} of $0.02.")

guard = Guard(breakers={"forecast": {"failures": 2}})
result = GuardedRunner(guard).run_sync(agent("stubborn", forecast), "Will it rain?")
assert guard.circuit_breakers["forecast"].state == "open" and len(outages) == 2 and result.ok
print(f"Breaker: open after {len(outages)} failures, and the agent said {result.output!r}")

result = GuardedRunner(Guard(verify="is_json_object")).run_sync(agent("sloppy"), "Answer in JSON.")
assert result.ok and result.attempts == 2 and json.loads(result.output) == {"answer": 42}
print(f"Verifier: attempt {result.attempts} mended the answer to {result.output}")
