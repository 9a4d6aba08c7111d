import itertools
import json

from .server import ANSWER, INPUT, KEY, REASONING, Api, Raw, halves, require

ENDINGS = {"whole": "stop", "cut_off": "length", "declined": "content_filter"}


def openai_error(status, message, code=None, **headers):
    return Raw(status, {"error": {"message": message, "type": code, "code": code}}, headers)


def chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "choices": [choice]}


class OpenAiErrors:
    error = staticmethod(openai_error)
    wrong_key = openai_error(401, f"Incorrect API key provided: {KEY}", "invalid_api_key")
    spent_quota = openai_error(429, "You exceeded your current quota", "insufficient_quota")
    unknown_model = openai_error(404, "The model does not exist", "model_not_found")
    overflow = openai_error(400, "Your input is too long", "context_length_exceeded")
    rate_limit = openai_error(429, "Slow down", "rate_limit_exceeded", **{"Retry-After": "2"})


class Chat(OpenAiErrors, Api):
    """With OpenRouter's signed reasoning. Calls end in `stop`, as on some servers."""

    root = "/v1"
    stream_error = b'data: {"error": {"message": "Provider disconnected", "code": 502}}\n\n'

    def check(self, path, headers, body):
        is_completion = path.partition("?")[0] == "/v1/chat/completions"
        require(is_completion and body["stream"], "a streamed completion")
        roles = [message["role"] for message in body["messages"]]
        require("system" not in roles[1:], "the system speaks only first")
        for before, role in itertools.pairwise(roles):
            require(role != "user" or before in ("system", "assistant"), "Mistral's order")
        require(body.get("tools") != [], "tools is not empty")
        waiting = []
        for message in body["messages"]:
            if message["role"] == "tool":
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "every call is answered")
            for call in message.get("tool_calls") or ():
                require(call["id"] and call["id"] not in waiting, "ids are distinct")
                json.loads(call["function"]["arguments"])
                waiting.append(call["id"])
            for block in message.get("reasoning_details", ()):
                require(block["signature"] in self.signatures, "signatures are intact")
                require(block["text"] == "Let me see.", "reasoning is intact")
        require(not waiting, "every call is answered")

    def effort(self, body):
        return body.get("reasoning_effort")

    def reply_limit(self, body):
        return body.get("max_tokens") or body["max_completion_tokens"]

    def returned_signatures(self, body):
        return [b["signature"] for m in body["messages"] for b in m.get("reasoning_details", ())]

    def events(self, turn):
        thoughts = [{"text": text} for text in halves("Let me see.")] + [{"signature": self.sign()}]
        block = {"type": "reasoning.text", "index": 0}
        deltas = [{"role": "assistant", "reasoning_details": [block | t]} for t in thoughts]
        deltas += [{"content": text} for text in halves(turn.text)]
        for index, call in enumerate(turn.calls):
            opening = {"id": call.id, "type": "function", "function": {"name": call.name}}
            pieces = [opening, *({"function": {"arguments": a}} for a in halves(call.arguments))]
            deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
        events = [*map(chunk, deltas), chunk({}, ENDINGS[turn.ending])]
        if turn.has_usage and self.requests[-1].get("stream_options", {}).get("include_usage"):
            cache = {"cached_tokens": self.cache_read, "cache_write_tokens": self.cache_write}
            usage = {
                "prompt_tokens": INPUT,
                "completion_tokens": ANSWER + REASONING,
                "total_tokens": INPUT + ANSWER + REASONING,
                "prompt_tokens_details": cache,
            }
            events.append(chunk({}) | {"choices": [], "usage": usage})
        return [*events, b"data: [DONE]\n\n"]
