"""Making a model's reply fit to act on, and to keep in a history that strict servers accept."""

import dataclasses
import json
import re
from collections.abc import Callable, Sequence

from ..messages import Message, Reply, ToolCall, ToolSpec
from ..util.errors import check_returned
from ..util.text import clip, well_formed, with_each_text
from .call_repair import repaired
from .markup import parts_of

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


def tidied(reply: Reply, history: Sequence[Message], tools: Sequence[ToolSpec]) -> Reply:
    """The reply without thinking or markup, and with its calls made real, repaired and named."""
    schemas = {tool.name: tool.schema for tool in tools}
    parts = parts_of(well_formed(reply.text), schemas)
    if not reply.calls:
        is_only_markup = bool(reply.text.strip()) and not (parts.said or parts.calls)
        reply = dataclasses.replace(
            reply,
            calls=tuple(parts.calls),
            raw=None if parts.calls else reply.raw,
            cut_off=reply.cut_off or parts.is_cut_off or is_only_markup,
        )
    taken = {call.id for message in history for call in message.calls}
    unique = []
    for call in (repaired(call, schemas) for call in reply.calls):
        call_id, number = well_formed(call.id), len(taken)
        while not call_id or call_id in taken:
            call_id, number = f"call{number:05}", number + 1  # Mistral wants nine alphanumerics.
        taken.add(call_id)
        unique.append(ToolCall(call_id, well_formed(call.name), well_formed(call.arguments)))
    return dataclasses.replace(reply, text=parts.said, calls=tuple(unique))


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


def checked_reply(reply: Reply) -> Reply:
    """The reply, if its fields have the right types. Raises `TypeError` if not."""
    check_returned(reply, Reply)
    texts = [reply.text, *(part for c in reply.calls for part in (c.id, c.name, c.arguments))]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("a Reply's text, and each call's id, name and arguments, must be str")
    if reply.usage is not None and not all(type(n) is int for n in vars(reply.usage).values()):
        raise TypeError("a Reply's usage must be None, or a TokenUsage of whole numbers")
    return reply
