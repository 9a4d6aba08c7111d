import json

from .chat import OpenAiErrors
from .server import ANSWER, INPUT, KEY, REASONING, Api, halves, require, require_plain_object

REASONS = {"cut_off": "max_output_tokens", "declined": "content_filter"}


class Responses(OpenAiErrors, Api):
    root = "/v1"
    stream_error = (
        b'data: {"type": "response.failed", "response": {"status": "failed",'
        b' "error": {"code": "server_error", "message": "Try again"}}}\n\n'
    )

    def check_address(self, path, headers):
        require(path == "/v1/responses", path)
        require(headers["Authorization"] == f"Bearer {KEY}", "the key is sent")

    def check(self, path, headers, body):
        self.check_address(path, headers)
        require(body["stream"], "a streamed response")
        for tool in body["tools"]:
            require_plain_object(tool["parameters"])
        require(body["store"] is False, "nothing is stored")
        require(all(t["name"] and t["strict"] is False for t in body["tools"]), "flat, lax tools")
        waiting, reasoned = [], set()
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            require(None not in item.values(), "no nulls")
            number = item.get("id", "").rpartition("_")[2]
            if item["type"] == "reasoning":
                require(item["encrypted_content"] == self.signatures[int(number)], "intact")
                require("id" in following, "reasoning has its following item")
                reasoned.add(number)
            elif number:
                require(number in reasoned, "an item has its reasoning")
                require(item["type"] != "message" or item["phase"], "a message keeps its phase")
            if item["type"] == "function_call":
                require(item["call_id"] and item["call_id"] not in waiting, "ids are distinct")
                json.loads(item["arguments"])
                waiting.append(item["call_id"])
            elif item["type"] == "function_call_output":
                waiting.remove(item["call_id"])
        require(not waiting, "every call is answered")

    def effort(self, body):
        return body.get("reasoning", {}).get("effort")

    def reply_limit(self, body):
        return body["max_output_tokens"]

    def returned_signatures(self, body):
        return [item["encrypted_content"] for item in body["input"] if item["type"] == "reasoning"]

    def events(self, turn):
        number = len(self.signatures)
        signed = {"summary": [], "encrypted_content": self.sign()}
        items = [{"type": "reasoning", "id": f"rs_{number}", **signed}]
        if turn.text:
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            message = {"role": "assistant", "phase": "commentary", "content": content}
            items.append({"type": "message", "id": f"msg_{number}", **message})
        for index, call in enumerate(turn.calls):
            made = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
            items.append({"type": "function_call", "id": f"fc_{index}_{number}", **made})
        status = "completed" if turn.ending == "whole" else "incomplete"
        response = {"id": "resp", "status": status, "output": items}
        if turn.ending in REASONS:
            response["incomplete_details"] = {"reason": REASONS[turn.ending]}
        if turn.has_usage:
            cache = {"cached_tokens": self.cache_read, "cache_write_tokens": self.cache_write}
            response["usage"] = {
                "input_tokens": INPUT,
                "input_tokens_details": cache,
                "output_tokens": ANSWER + REASONING,
                "output_tokens_details": {"reasoning_tokens": REASONING},
            }
        return [
            {"type": "response.created", "response": {"status": "in_progress", "output": []}},
            *({"type": "response.output_text.delta", "delta": t} for t in halves(turn.text)),
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": f"response.{status}", "response": response},
        ]
