"""Turns, tools and calls, in the shapes that several providers' APIs share."""

import itertools
import json
from collections.abc import Callable, Sequence

from devassist import Message, ToolCall, ToolSpec

from ._schemas import object_schema
from ._streamed_model import Json

BRIDGE = Message(role="assistant", text="I have read the results.")


def replayed(
    message: Message,
    *,
    is_call: Callable[[Json], bool],
    as_call: Callable[[ToolCall, Json], Json],
    as_text: Callable[[str], Json],
) -> list[Json]:
    """An assistant's parts as they came, signatures and all, but with the calls as repaired.

    `as_call` gets a call and the part that it came in, or `{}` if it came in none.
    """
    parts = message.raw
    if not parts or sum(map(is_call, parts)) != len(message.calls):
        text = [as_text(message.text)] if message.text.strip() else []
        return text + [as_call(call, {}) for call in message.calls]
    calls = iter(message.calls)
    return [as_call(next(calls), part) if is_call(part) else part for part in parts]


def in_turns(
    messages: Sequence[Message], parts_of: Callable[[Message], list[Json]]
) -> list[tuple[bool, list[Json]]]:
    """Whether each turn is the model's, and its parts. A turn's results must travel together."""
    turns = itertools.groupby(messages, key=lambda message: message.role == "assistant")
    return [(is_model, [p for m in turn for p in parts_of(m)]) for is_model, turn in turns]


def alternating(messages: Sequence[Message]) -> list[Message]:
    """The history for a server that lets the user speak only after the model.

    Mistral, Gemini and many chat templates refuse the user's words after a tool's result.
    """
    ordered: list[Message] = []
    for message in messages:
        before = ordered[-1].role if ordered and message.role == "user" else None
        if before == "tool":
            ordered.append(BRIDGE)
        elif before == "user":
            message = Message(role="user", text=f"{ordered.pop().text}\n\n{message.text}")
        ordered.append(message)
    return ordered


def with_notices_apart(messages: Sequence[Message]) -> list[Message]:
    """The history with each notice as a message of the user's, after the results of its turn.

    A notice may quote what the tests printed, so it must not get a system message's authority.
    """
    apart: list[Message] = []
    for _, group in itertools.groupby(messages, key=lambda message: message.role):
        turn = list(group)
        apart += [*turn, *(Message(role="user", text=m.notice) for m in turn if m.notice)]
    return apart


def as_function(tool: ToolSpec) -> Json:
    """A tool as a function definition."""
    parameters = object_schema(tool.schema)
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def received_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """A `ToolCall` from a server's, whose arguments may be text, an object or missing."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(call_id or ""), str(name or ""), arguments or "{}")
