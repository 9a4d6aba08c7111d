"""Every attribute that may quote code or a prompt. Used only when the user opts in."""

import json
from collections.abc import Sequence

from ..events import types
from ..events.types import Event
from ..messages import ToolCall
from ..util.text import clip, well_formed
from .attributes import Attributes

MAX_CHARACTERS = 16_000
"""The limit on each text, so that a batch of spans stays a size that collectors take."""


def content_of(event: Event) -> Attributes:
    """The attributes that hold the event's text."""
    texts = {}
    match event:
        case types.SegmentStarted():
            return prompt([event.request or ""])
        case types.ModelReplied():
            return _reply(event.text, event.calls, event.cut_off)
        case types.RunEnded():
            patch = {"devassist.patch": _text(event.result.patch)} if event.result.patch else {}
            return {**_reply(event.result.summary, (), False), **patch}
        case types.ToolEvent():
            texts["gen_ai.tool.call.arguments"] = event.arguments
            if isinstance(event, types.ToolEnded):
                texts["gen_ai.tool.call.result"] = event.result
        case types.ModelFailed() | types.ModelRetried() | types.Climbed():
            texts["devassist.cause"] = event.cause
        case types.VerifierEnded():
            texts["devassist.verifier.feedback"] = event.feedback
        case types.Verified():
            texts["devassist.explanation"] = event.explanation
    return {name: _text(text) for name, text in texts.items() if text}


def prompt(texts: Sequence[str]) -> Attributes:
    """The texts as one message from the user."""
    parts = [{"type": "text", "content": _text(text)} for text in texts if text]
    return _messages("input", role="user", parts=parts) if parts else {}


def _reply(text: str, calls: Sequence[ToolCall], cut_off: bool) -> Attributes:
    parts = [{"type": "text", "content": _text(text)}] if text else []
    parts += [
        {"type": "tool_call"} | {name: _text(value) for name, value in vars(call).items()}
        for call in calls
    ]
    reason = "tool_call" if calls else "stop"
    if cut_off:
        reason = "length"
    return _messages("output", role="assistant", parts=parts, finish_reason=reason) if parts else {}


def _messages(direction: str, **message: object) -> Attributes:
    return {f"gen_ai.{direction}.messages": json.dumps([message], ensure_ascii=False)}


def _text(text: str) -> str:
    return well_formed(clip(text, MAX_CHARACTERS))
