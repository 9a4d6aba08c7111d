"""Making a model's reply fit to act on, and to keep in a history that strict servers accept."""

import dataclasses
import json
import re
from collections.abc import Callable, Collection, Sequence

from ..messages import Message, Reply, ToolCall
from ..util.errors import check_returned
from ..util.text import clip, well_formed, with_each_text

WRAPPED = re.compile(r"<tool_call>(.*?)</tool_call>|```(?:json)?\s*\n(.*?)```", re.DOTALL)
MOST_CHARACTERS_A_TOKEN = 32  # Real text and code average about 4.
LEAST_ROOM = 2_000_000  # Some servers ignore the limit, and a few whole files do no harm.
CALL_OVERHEAD = 100
RAW_TIMES_AS_LARGE = 4  # It repeats the reply, and adds signed reasoning.
KEPT_CHARACTERS = 2000


def within_limit(reply: Reply, tokens: int) -> Reply:
    """The reply, or a stump that counts as cut off if it runs far past its limit."""
    room = max(tokens * MOST_CHARACTERS_A_TOKEN, LEAST_ROOM)
    calls = sum(CALL_OVERHEAD + len(c.id) + len(c.name) + len(c.arguments) for c in reply.calls)
    if len(reply.text) + calls <= room and len(str(reply.raw)) <= room * RAW_TIMES_AS_LARGE:
        return reply
    return Reply(text=clip(reply.text, KEPT_CHARACTERS), usage=reply.usage, cut_off=True)


def swapped_message(message: Message, swap: Callable[[str], str]) -> Message:
    """The message with a function applied to all of its text."""
    return dataclasses.replace(
        message,
        text=swap(message.text),
        calls=tuple(swapped_call(call, swap) for call in message.calls),
        answers=message.answers and swapped_call(message.answers, swap),
        raw=with_each_text(message.raw, swap),
    )


def swapped_call(call: ToolCall, swap: Callable[[str], str]) -> ToolCall:
    """The call with a function applied to its arguments."""
    return dataclasses.replace(call, arguments=swap(call.arguments))


def tidied(reply: Reply, history: Sequence[Message], tools: Collection[str]) -> Reply:
    """The reply with an id for each call, and with calls that were written as text made real."""
    text, calls = well_formed(reply.text), reply.calls
    if not calls and (calls := _calls_written_in(text, tools)):
        reply, text = dataclasses.replace(reply, raw=None), ""
    taken = {call.id for message in history for call in message.calls}
    unique = []
    for call in calls:
        call_id, number = well_formed(call.id), len(taken)
        while not call_id or call_id in taken:
            call_id, number = f"call{number:05}", number + 1  # Mistral wants nine alphanumerics.
        taken.add(call_id)
        unique.append(ToolCall(call_id, well_formed(call.name), well_formed(call.arguments)))
    return dataclasses.replace(reply, text=text, calls=tuple(unique))


def as_history(reply: Reply) -> Message:
    """The reply as a message, with names and arguments that a strict server takes back."""
    calls = tuple(
        ToolCall(
            call.id,
            re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII)[:64] or "unnamed",
            call.arguments if _json_object(call.arguments) else "{}",
        )
        for call in reply.calls
    )
    text = reply.text if calls or reply.text.strip() else "(nothing)"
    return Message(role="assistant", text=text, calls=calls, raw=reply.raw)


def _json_object(text: str) -> dict[str, object]:
    """The object in a text, or an empty one unless it can be sent again."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _calls_written_in(text: str, tools: Collection[str]) -> tuple[ToolCall, ...]:
    """The calls that a small model wrote as text. An answer that merely quotes one has none."""
    blocks = WRAPPED.findall(text)
    has_prose = bool(WRAPPED.sub("", text).strip())
    pieces = [tagged or fenced for tagged, fenced in blocks if tagged or not has_prose]
    calls = []
    for written in map(_json_object, pieces or [text]):
        name, arguments = written.get("name"), written.get("arguments", written.get("parameters"))
        if isinstance(name, str) and name in tools:
            as_text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
            calls.append(ToolCall("", name, as_text))
    return tuple(calls)


def checked_reply(reply: Reply) -> Reply:
    """The reply, if its fields have the right types. Raises `TypeError` if not."""
    check_returned(reply, Reply)
    texts = [reply.text, *(part for c in reply.calls for part in (c.id, c.name, c.arguments))]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("a Reply's text, and each call's id, name and arguments, must be str")
    if reply.usage is not None and not all(type(n) is int for n in vars(reply.usage).values()):
        raise TypeError("a Reply's usage must be None, or a TokenUsage of whole numbers")
    return reply
