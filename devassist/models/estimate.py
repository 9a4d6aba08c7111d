"""A bound on a request's input tokens that holds for any tokenizer: no token is under a byte."""

import json
from collections.abc import Sequence

from ..messages import Message, ModelRequest, TokenUsage

MESSAGE_OVERHEAD = 32  # The tokens that a chat template puts around a message.
NOTICE_MESSAGES = 3  # Its own, its label, and one between that keeps the roles in order.
MOST_BYTES_A_TOKEN = 8  # Real text and code average about 4.


def size_of(request: ModelRequest) -> int:
    """A whole request's bytes, with an allowance for the chat template."""
    tools = [(tool.name, tool.description, tool.schema) for tool in request.tools]
    fixed = _bytes([request.system, tools]) + MESSAGE_OVERHEAD * (1 + len(tools))
    return fixed + _size_of_messages(request.messages)


def seems_truncated(request: ModelRequest, usage: TokenUsage) -> bool:
    """Whether the server counted too few tokens to have read the whole request."""
    return usage.input_tokens * MOST_BYTES_A_TOKEN < size_of(request)


class InputEstimate:
    """Bounds the input of one history's requests.

    The history only grows, so the service's last count leaves just the new part to bound.
    """

    def __init__(self) -> None:
        self._counted: Sequence[Message] = ()
        self._tokens = 0
        self._reasoning = 0

    def bound(self, request: ModelRequest) -> int:
        """The most input tokens that the request can be billed for."""
        known = len(self._counted)
        if known and request.messages[:known] == self._counted:
            return self._tokens + _size_of_messages(request.messages[known:])
        if len(request.messages) > 1:
            return size_of(request) + self._reasoning
        return size_of(request)

    def learn(self, request: ModelRequest, usage: TokenUsage | None) -> None:
        """Note what the service counted for a request."""
        # Reasoning that is sent back counts as input again, and shows in no message's text.
        output = usage.output_tokens if usage else request.max_output_tokens
        self._reasoning += output
        is_credible = usage and not seems_truncated(request, usage)
        self._counted = request.messages if is_credible else ()
        self._tokens = usage.input_tokens + output if usage else 0


def _size_of_messages(messages: Sequence[Message]) -> int:
    return sum(
        MESSAGE_OVERHEAD * (1 + len(m.calls) + NOTICE_MESSAGES * bool(m.notice))
        + _bytes([m.text + m.notice, m.answers and m.answers.id, [vars(call) for call in m.calls]])
        for m in messages
    )


def _bytes(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
