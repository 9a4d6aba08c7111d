"""A reply that is far past its limit is cut, whoever provides it."""

import pytest

from devassist import Reply, TokenUsage, ToolCall
from devassist.models.replies import within_limit

USAGE = TokenUsage(input_tokens=1, output_tokens=2)


@pytest.mark.parametrize(
    "parts",
    [
        {"text": "x " * 1_100_000},
        {"calls": (ToolCall("a", "finish", "x " * 1_100_000),)},
        {"calls": (ToolCall("", "a", ""),) * 30_000},
        {"text": "Done.", "raw": {"thinking": "x " * 5_000_000}},
    ],
    ids=["text", "arguments", "calls", "reasoning"],
)
def test_little_of_it_is_kept_and_none_is_run(parts):
    reply = within_limit(Reply(usage=USAGE, **parts), 8192)
    assert (reply.cut_off, reply.calls, reply.usage) == (True, (), USAGE)
    assert len(str(reply)) < 3000


def test_a_reply_of_a_few_whole_files_is_kept():
    reply = Reply(text="word " * 200_000)
    assert within_limit(reply, 8192) == reply
