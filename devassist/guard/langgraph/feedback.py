"""The answer in a graph's state, and the input that asks for a better one."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langgraph.channels import LastValue
from langgraph.pregel import Pregel
from langgraph.types import Command
from pydantic import BaseModel

from .._library.output_checks import as_text


def copied(value: Any) -> Any:
    """A deep copy of the data in a value, which nodes change in place.

    Clients and the like are shared.
    """
    try:
        return _copied(value, {})
    except RecursionError:
        return copy.copy(value)


def _copied(value: Any, copies: dict[int, Any]) -> Any:
    """Copy one value. The copy is noted before it is filled, since it may hold itself."""
    if id(value) in copies:
        return copies[id(value)]
    is_record = dataclasses.is_dataclass(value) and not isinstance(value, type | Command)
    is_record = (is_record or isinstance(value, BaseModel)) and hasattr(value, "__dict__")
    if type(value) in (tuple, set):
        return type(value)(_copied(each, copies) for each in value)
    if not (is_record or type(value) in (dict, list)):
        return value
    twin = copies[id(value)] = copy.copy(value)
    if type(value) is list:
        twin[:] = [_copied(each, copies) for each in value]
    else:
        fields = vars(twin) if is_record else twin
        fields.update({key: _copied(each, copies) for key, each in fields.items()})
    return twin


def without_feedback(graph: Pregel[Any, Any, Any, Any], input: Any) -> Any:
    """The input of a new turn, made to clear what an earlier turn left in the thread."""
    is_text = getattr(graph.channels["retry_feedback"], "typ", None) is str
    blank = {"retry_feedback": "" if is_text else None}
    if isinstance(input, BaseModel) and not getattr(input, "retry_feedback", True):
        return input.model_copy(update=blank)
    return {**blank, **input} if isinstance(input, Mapping) else input


def answer_in(state: Any) -> str | None:
    """The structured response or last message, as text.

    None means that the whole state is the answer.
    """
    if isinstance(state, Mapping) and state.get("structured_response") is not None:
        return as_text(state["structured_response"])
    if not (messages := _messages_in(state)):
        return None
    try:
        return str(convert_to_messages(messages[-1:])[0].text)
    except (ValueError, NotImplementedError):
        return as_text(messages[-1])


def with_feedback(
    graph: Pregel[Any, Any, Any, Any], input: Any, state: Any, feedback: str, has_thread: bool
) -> Any:
    """The input of the next attempt, or None if the graph has no place for feedback."""
    if isinstance(input, str):
        return f"{input}\n\n{feedback}"
    is_resumed = input is None or isinstance(input, Command)
    fields = {} if is_resumed else _fields_of(input)
    if "retry_feedback" in graph.channels:
        return ({} if has_thread else dict(fields)) | {"retry_feedback": feedback}
    message = HumanMessage(feedback)
    if has_thread and "messages" in graph.channels:
        # The thread has the input already, and a reducer would add it twice.
        is_replaced = isinstance(graph.channels["messages"], LastValue)
        return {"messages": [*(_messages_in(state) if is_replaced else ()), message]}
    rejected = [AIMessage(answer)] if (answer := answer_in(state)) else []
    if "messages" in graph.channels or "messages" in fields:
        asked = fields.get("messages", [])
        asked = asked if isinstance(asked, list) else [asked]
        return {**fields, "messages": [*asked, *rejected, message]}
    return None


def _messages_in(state: Any) -> list[Any]:
    messages = _fields_of(state).get("messages")
    return messages if isinstance(messages, list) else []


def _fields_of(record: object) -> Mapping[str, Any]:
    return record if isinstance(record, Mapping) else getattr(record, "__dict__", {})
