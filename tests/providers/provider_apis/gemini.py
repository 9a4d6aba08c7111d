import json
import re

from .server import ANSWER, INPUT, KEY, REASONING, Api, Raw, halves, require

ENDINGS = {"whole": "STOP", "cut_off": "MAX_TOKENS", "declined": "SAFETY"}
KEYWORDS = {"type", "title", "description", "enum", "required", "properties", "anyOf", "items"}
KEYWORDS |= {"prefixItems", "additionalProperties", "minimum", "maximum", "minItems", "maxItems"}
UNSIGNED = "skip_thought_signature_validator"
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def google_error(status, message, *details):
    return Raw(status, {"error": {"code": status, "message": message, "details": details}})


def quota_error(period):
    violation = {"quotaId": f"GenerateRequests{period}PerProjectPerModel-FreeTier"}
    return google_error(429, QUOTA, {"violations": [violation]}, {"retryDelay": "2s"})


def check_schema(schema):
    require(set(schema) <= KEYWORDS, f"unknown keywords {set(schema) - KEYWORDS}")
    require(set(schema.get("required", ())) <= set(schema.get("properties", ())), "required")
    require(schema.get("type") != "array" or "items" in schema, "an array has items")
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    children += [schema[name] for name in ("items", "additionalProperties") if name in schema]
    for child in [*children, *schema.get("prefixItems", ())]:
        check_schema(child)


def signature_of(part):
    """Either base64 alphabet will do."""
    return part.get("thoughtSignature", "").replace("-", "+").replace("_", "/")


def named(content, kind):
    return [(p[kind].get("id"), p[kind]["name"]) for p in content["parts"] if kind in p]


class Gemini(Api):
    cache_write = 0
    error = staticmethod(google_error)
    wrong_key = google_error(400, f"API key {KEY} not valid.", {"reason": "API_KEY_INVALID"})
    spent_quota = quota_error("PerDay")
    rate_limit = quota_error("PerMinute")
    unknown_model = google_error(404, "models/small is not found for API version v1")
    overflow = google_error(400, "The input token count (9) exceeds the maximum number allowed")
    stream_error = google_error(503, "The model is overloaded.").body
    keep_alive = b"\n"

    def check_address(self, path, headers):
        require(re.fullmatch(r"/v1(beta)?/models/.+:streamGenerateContent\?alt=sse", path), path)
        require("preview" not in path or path.startswith("/v1beta/"), "previews are in v1beta")
        require(headers["x-goog-api-key"] == KEY, "the key is sent")

    def check(self, path, headers, body):
        self.check_address(path, headers)
        require(int(headers["X-Server-Timeout"]) >= 10, "a deadline is at least 10 s")
        for schema in self.schemas(body):
            check_schema(schema)
        waiting = []
        for index, content in enumerate(body["contents"]):
            require(content["role"] == ("user", "model")[index % 2], "roles alternate")
            require(content["parts"] and all(content["parts"]), "no turn is empty")
            require(named(content, "functionResponse") == waiting, "every call is answered")
            require(not waiting or len(waiting) == len(content["parts"]), "results travel alone")
            waiting = named(content, "functionCall")
            require(len(set(waiting)) == len(waiting), "ids are distinct")
            for call in [part for part in content["parts"] if "functionCall" in part][:1]:
                is_excused = call.get("thoughtSignature") == UNSIGNED
                require(is_excused or signature_of(call) in self.signatures, "a call is signed")
        require(body["contents"][-1]["role"] == "user", "the user speaks last")

    def schemas(self, body):
        functions = [f for tool in body.get("tools", ()) for f in tool["functionDeclarations"]]
        return [f.get("parametersJsonSchema") or f["parameters_json_schema"] for f in functions]

    def effort(self, body):
        thinking = body["generationConfig"].get("thinkingConfig", {})
        level = thinking.get("thinkingLevel") or thinking.get("thinking_level")
        return level and level.lower()

    def reply_limit(self, body):
        return body["generationConfig"]["maxOutputTokens"]

    def returned_signatures(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return [signature_of(p) for p in parts if p.get("thoughtSignature", UNSIGNED) != UNSIGNED]

    def events(self, turn):
        parts = [{"text": "Let me see.", "thought": True}]
        parts += [{"text": text} for text in halves(turn.text)]
        signed = [
            {
                "functionCall": {"name": c.name, "args": json.loads(c.arguments)}
                | {"id": c.id or None}
            }
            for c in turn.calls
        ] or [{"text": ""}]
        signed[0]["thoughtSignature"] = self.sign()
        events = [
            {"candidates": [{"content": {"role": "model", "parts": [p]}}]} for p in parts + signed
        ]
        end = {"candidates": [{"finishReason": ENDINGS.get(turn.ending, turn.ending)}]}
        if turn.ending == "CONTINUATION":
            end["candidates"][0]["continuationToken"] = "bW9yZQ=="
        if turn.has_usage:
            end["usageMetadata"] = {
                "promptTokenCount": INPUT,
                "cachedContentTokenCount": self.cache_read,
                "candidatesTokenCount": ANSWER,
                "thoughtsTokenCount": REASONING,
            }
        return [*events, end]
