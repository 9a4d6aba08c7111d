"""Putting a Chat Completions reply together from its chunks, in each server's dialect."""

from collections.abc import Iterator
from typing import Any

from devassist import Reply, TokenUsage

from ._failures import Declined, ErrorReply, Unfinished
from ._messages import received_call
from ._streamed_model import Json, token_usage

REASONING_TEXTS = ("text", "summary")


def read_chunks(chunks: Iterator[Json]) -> Reply:
    """Put a reply together. Raises `Unfinished`, `Declined` or `ErrorReply`."""
    deltas: list[Json] = []
    usage: Json = {}
    reason = None
    for chunk in chunks:
        usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or usage
        for choice in (chunk.get("choices") or [])[:1]:
            deltas.append(choice.get("delta") or {})
            reason = choice.get("finish_reason") or reason
            if reason == "error":
                raise ErrorReply(choice.get("error") or "the reply failed")
    if not reason:
        raise Unfinished
    refusal = _joined(deltas, "refusal")
    if refusal or reason == "content_filter":
        raise Declined(refusal or reason, _usage(usage))
    calls = _calls(deltas)
    return Reply(
        text="".join(_text(delta.get("content")) for delta in deltas),
        calls=tuple(received_call(c["id"], c["name"], c["arguments"]) for c in calls),
        usage=_usage(usage),
        cut_off=reason in ("length", "model_length"),
        raw={
            "message": _reasoning(deltas),
            "calls": [call["extras"] for call in calls],
        },
    )


def _joined(deltas: list[Json], name: str) -> str:
    return "".join(delta.get(name) or "" for delta in deltas)


def _reasoning(deltas: list[Json]) -> Json:
    """The reasoning to send back, under the name that it came in."""
    reasoning: Json = {}
    if details := _reasoning_details(deltas):
        reasoning["reasoning_details"] = details
    # DeepSeek wants it back even if it is empty.
    if any(isinstance(delta.get("reasoning_content"), str) for delta in deltas):
        reasoning["reasoning_content"] = _joined(deltas, "reasoning_content")
    # vLLM's name. Servers that send another form too only repeat it here.
    if not any(reasoning.values()):
        texts = (delta.get("reasoning") for delta in deltas)
        if text := "".join(text for text in texts if isinstance(text, str)):
            reasoning["reasoning"] = text
    return reasoning


def _text(content: Any) -> str:
    if isinstance(content, list):  # Mistral's reasoning models send parts.
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _calls(deltas: list[Json]) -> list[Json]:
    calls: list[Json] = []
    open_at: dict[int | None, Json] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
        index, function = piece.get("index"), piece.get("function") or {}
        call = open_at.get(index)
        # Some servers give every call the same index, or none.
        is_another = index is None or piece.get("id") not in (None, "", call and call["id"])
        if call is None or (function.get("name") and is_another):
            call = open_at[index] = {"id": "", "name": "", "arguments": "", "extras": {}}
            calls.append(call)
        whole = received_call(piece.get("id"), function.get("name"), function.get("arguments"))
        call["id"], call["name"] = call["id"] or whole.id, call["name"] or whole.name
        call["arguments"] += whole.arguments if function.get("arguments") else ""
        if signed := piece.get("extra_content"):  # Gemini's thought signature.
            call["extras"] = {"extra_content": signed}
    return calls


def _reasoning_details(deltas: list[Json]) -> list[Json]:
    """Join the signed blocks that OpenRouter streams in pieces, and wants back whole."""
    blocks: list[Json] = []
    for piece in (piece for delta in deltas for piece in delta.get("reasoning_details") or ()):
        last = blocks[-1] if blocks else {}
        is_same_block = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if not blocks or not is_same_block or "data" in piece:
            blocks.append(dict(piece))
            continue
        for name, value in piece.items():
            if value:
                last[name] = (last.get(name) or "") + value if name in REASONING_TEXTS else value
    return blocks


def _usage(usage: Json) -> TokenUsage | None:
    cache = usage.get("prompt_tokens_details") or {}
    prompt, output = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if prompt and output is not None:  # Some servers count reasoning only in the total.
        output = max(output, (usage.get("total_tokens") or 0) - prompt)
    return token_usage(prompt, output, cache.get("cached_tokens"), cache.get("cache_write_tokens"))
