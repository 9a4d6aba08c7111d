import itertools
import json

from .server import ANSWER, INPUT, REASONING, Api, Raw, halves, require


def ollama_error(status, message, **headers):
    return Raw(status, {"error": message}, headers)


class Ollama(Api):
    """It signs nothing, so its thinking stands for a signature."""

    content_type = "application/x-ndjson"
    keep_alive = b"\n"
    cache_read = cache_write = 0
    error = staticmethod(ollama_error)
    wrong_key = ollama_error(401, "unauthorized")
    spent_quota = ollama_error(402, "payment required")
    unknown_model = ollama_error(404, "model 'small' not found")
    overflow = ollama_error(400, "the input length exceeds the context length")
    rate_limit = ollama_error(429, "too many requests", **{"Retry-After": "2"})
    stream_error = b'{"error": "an error was encountered while running the model"}\n'

    def frame(self, event):
        return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"

    def check(self, path, headers, body):
        require(path == "/api/chat" and body["stream"], "a streamed chat")
        require("Authorization" not in headers, "no key is sent")
        require(self.effort(body) in (None, False, "low", "medium", "high", "max"), "a think value")
        for before, role in itertools.pairwise(message["role"] for message in body["messages"]):
            require(role != "user" or before in ("system", "assistant"), "a template's order")
        waiting = []
        for message in body["messages"]:
            if message["role"] == "tool":
                waiting.remove((message["tool_call_id"], message["tool_name"]))
                continue
            require(not waiting, "every call is answered")
            for call in message.get("tool_calls", ()):
                require(isinstance(call["function"]["arguments"], dict), "arguments are an object")
                waiting.append((call["id"], call["function"]["name"]))
        require(not waiting, "every call is answered")

    def effort(self, body):
        return body.get("think")

    def reply_limit(self, body):
        return body["options"]["num_predict"]

    def returned_signatures(self, body):
        return [message["thinking"] for message in body["messages"] if "thinking" in message]

    def events(self, turn):
        pieces = [{"thinking": text} for text in halves(self.sign())]
        pieces += [{"content": text} for text in halves(turn.text)]
        for call in turn.calls:
            function = {"name": call.name, "arguments": json.loads(call.arguments)}
            pieces.append({"tool_calls": [{"id": call.id, "function": function}]})
        end = {"done": True, "done_reason": "length" if turn.ending == "cut_off" else "stop"}
        if turn.has_usage:
            end |= {"prompt_eval_count": INPUT, "eval_count": ANSWER + REASONING}
        return [*({"message": {"role": "assistant", **p}, "done": False} for p in pieces), end]
