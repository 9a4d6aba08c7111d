"""A reply that is far past its limit is cut, whoever provides it."""

import pytest

from devassist import Reply, TokenUsage, ToolCall
from devassist.models.replies import within_limit

USAGE = TokenUsage(input_tokens=1, output_tokens=2)


@pytest.mark.parametrize(
    "parts",
    [
        {"text": "x " * 200_000},
        {"calls": (ToolCall("a", "finish", "x " * 200_000),)},
        {"calls": (ToolCall("", "a", ""),) * 10_000},
        {"text": "Done.", "raw": {"thinking": "x " * 1_000_000}},
    ],
    ids=["text", "arguments", "calls", "reasoning"],
)
def test_little_of_it_is_kept_and_none_is_run(parts):
    reply = within_limit(Reply(usage=USAGE, **parts), 8192)
    assert (reply.cut_off, reply.calls, reply.usage) == (True, (), USAGE)
    assert len(str(reply)) < 3000


def test_a_reply_a_few_times_its_limit_is_whole():
    reply = Reply(text="word " * 30_000)
    assert within_limit(reply, 8192) == reply
