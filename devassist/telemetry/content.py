"""Every attribute that may quote code or a prompt. Used only when the user opts in."""

import json
from collections.abc import Sequence
from typing import Any

from ..events.bus import Event
from ..util.text import clip, well_formed
from .attributes import Attributes, part

MAX_CHARACTERS = 16_000
"""Of each text, so that a batch of spans stays a size that collectors take."""
TEXTS = {
    "tool_started": {"arguments": "gen_ai.tool.call.arguments"},
    "tool_call": {"arguments": "gen_ai.tool.call.arguments", "result": "gen_ai.tool.call.result"},
    "model_failed": {"cause": "devassist.cause"},
    "model_retry": {"cause": "devassist.cause"},
    "climb": {"cause": "devassist.cause"},
    "verifier_run": {"feedback": "devassist.verifier.feedback"},
    "verification": {"explanation": "devassist.explanation"},
}


def content_of(event: Event) -> Attributes:
    match event["type"]:
        case "run_started" | "run_resumed":
            return prompt([event.get("request")])
        case "model_call":
            return _reply(event.get("text"), event.get("calls") or (), event.get("cut_off"))
        case "loop_complete":
            result = part(event, "result")
            patch = {"devassist.patch": _text(result["patch"])} if result.get("patch") else {}
            return {**_reply(result.get("summary"), (), False), **patch}
    names = TEXTS.get(event["type"], {})
    return {name: _text(event[field]) for field, name in names.items() if event.get(field)}


def prompt(texts: Sequence[object]) -> Attributes:
    parts = [{"type": "text", "content": _text(text)} for text in texts if text]
    return _messages("input", role="user", parts=parts) if parts else {}


def _reply(text: object, calls: Sequence[Any], cut_off: object) -> Attributes:
    parts = [{"type": "text", "content": _text(text)}] if text else []
    parts += [
        {"type": "tool_call"}
        | {name: _text(call.get(name, "")) for name in ("id", "name", "arguments")}
        for call in calls
    ]
    reason = "length" if cut_off else "tool_call" if calls else "stop"
    return _messages("output", role="assistant", parts=parts, finish_reason=reason) if parts else {}


def _messages(direction: str, **message: object) -> Attributes:
    return {f"gen_ai.{direction}.messages": json.dumps([message], ensure_ascii=False)}


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return well_formed(clip(text, MAX_CHARACTERS))
