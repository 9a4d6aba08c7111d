import json
import re

from .server import ANSWER, INPUT, KEY, REASONING, Api, Raw, halves, require, require_plain_object

ENDINGS = {"whole": "end_turn", "cut_off": "max_tokens", "declined": "refusal"}


def anthropic_error(status, message, kind="api_error", **headers):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message}}, headers)


def blocks_of(message, kind):
    return [block for block in message["content"] if block["type"] == kind]


class Messages(Api):
    error = staticmethod(anthropic_error)
    wrong_key = anthropic_error(401, f"invalid x-api-key {KEY}", "authentication_error")
    spent_quota = anthropic_error(400, "Your credit balance is too low", "invalid_request_error")
    unknown_model = anthropic_error(404, "model: small", "not_found_error")
    overflow = anthropic_error(400, "prompt is too long: 9 > 8 maximum", "invalid_request_error")
    rate_limit = anthropic_error(429, "Slow down", "rate_limit_error", **{"Retry-After": "2"})
    stream_error = anthropic_error(529, "Overloaded", "overloaded_error").body
    keep_alive = b'event: ping\ndata: {"type": "ping"}\n\n'

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def check_address(self, path, headers, body):
        is_streamed = path == "/v1/messages" and body["stream"] and body["max_tokens"]
        is_count = path == "/v1/messages/count_tokens" and "max_tokens" not in body
        require(is_streamed or is_count, "a streamed message, or a count")
        require(KEY in (headers["X-Api-Key"] or headers["Authorization"]), "the key is sent")

    def check(self, path, headers, body):
        self.check_address(path, headers, body)
        require(self.effort(body) in (None, "low", "medium", "high", "xhigh", "max"), "an effort")
        for tool in body.get("tools", ()):
            require_plain_object(tool["input_schema"])
        waiting, seen = [], []
        for index, message in enumerate(body["messages"]):
            require(message["role"] == ("user", "assistant")[index % 2], "roles alternate")
            require(message["content"], "no message is empty")
            require(all(b["text"].strip() for b in blocks_of(message, "text")), "no blank text")
            answered = [block["tool_use_id"] for block in blocks_of(message, "tool_result")]
            require(answered == waiting, "the next message answers every call")
            first = message["content"][: len(answered)]
            require(first == blocks_of(message, "tool_result"), "results come first")
            for block in blocks_of(message, "thinking"):
                require(block["signature"] in self.signatures, "signatures are intact")
                require(block["thinking"] == "Let me see.", "thinking is intact")
                require(block is message["content"][0], "thinking comes first")
            for block in blocks_of(message, "tool_use"):
                require(set(block) == {"type", "id", "name", "input"}, "no extra fields")
                require(re.fullmatch(r"[\w-]+", block["id"]) and block["id"] not in seen, "ids")
                require(isinstance(block["input"], dict), "input is an object")
                seen.append(block["id"])
            waiting = [block["id"] for block in blocks_of(message, "tool_use")]
        require(body["messages"][-1]["role"] == "user", "the user speaks last")

    def effort(self, body):
        return body.get("output_config", {}).get("effort")

    def reply_limit(self, body):
        return body["max_tokens"]

    def returned_signatures(self, body):
        return [b["signature"] for m in body["messages"] for b in blocks_of(m, "thinking")]

    def events(self, turn):
        thinking = [{"type": "thinking_delta", "thinking": t} for t in halves("Let me see.")]
        thinking.append({"type": "signature_delta", "signature": self.sign()})
        text = [{"type": "text_delta", "text": t} for t in halves(turn.text)]
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, thinking),
            ({"type": "text", "text": ""}, text),
        ]
        for call in turn.calls:
            pieces = [
                {"type": "input_json_delta", "partial_json": a} for a in halves(call.arguments)
            ]
            blocks.append(
                ({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, pieces)
            )
        start = {"id": "msg", "type": "message", "role": "assistant", "content": []}
        end = {"type": "message_delta", "delta": {"stop_reason": ENDINGS[turn.ending]}}
        if turn.ending == "declined":
            end["delta"]["stop_details"] = {"category": "cyber", "explanation": "It could do harm."}
        if turn.has_usage:
            start["usage"] = {
                "input_tokens": INPUT - self.cache_read - self.cache_write,
                "cache_read_input_tokens": self.cache_read,
                "cache_creation_input_tokens": self.cache_write,
                "output_tokens": 1,
            }
            end["usage"] = {"output_tokens": ANSWER + REASONING}
        events = [{"type": "message_start", "message": start}]
        for index, (block, deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        return [*events, end, {"type": "message_stop"}]
