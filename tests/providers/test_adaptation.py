"""The effort and the reply limit, as each service takes them."""

import pytest
from provider_apis import APIS
from provider_apis.server import Turn

from devassist import ContextOverflow, ProviderError

LEVELS = (None, "none", "minimal", "medium", "xhigh", "max")
SENT = {
    "openai": LEVELS,
    "chat": LEVELS,
    "anthropic": (None, "low", "low", "medium", "xhigh", "max"),
    "gemini": (None, "minimal", "minimal", "medium", "xhigh", "xhigh"),
    "ollama": (None, False, "low", "medium", "max", "max"),
}


def after_a_refusal(talk, vendor, status, refusal, **changes):
    """The server, and the request that followed its refusal."""
    conversation = talk(vendor, APIS[vendor].error(status, refusal), Turn("Done."))
    with pytest.raises(ProviderError) as caught:
        conversation.turn(**changes)
    assert caught.value.transient and not caught.value.may_be_billed
    conversation.turn(**changes)
    return conversation.api, conversation.api.requests[-1]


def test_the_nearest_effort_and_a_large_limit_are_sent(talk, vendor):
    conversation = talk(vendor, Turn("Done."))
    for effort in LEVELS:
        conversation.turn(effort=effort, max_output_tokens=128_000)
    api = conversation.api
    assert tuple(map(api.effort, api.requests)) == SENT[vendor]
    assert set(map(api.reply_limit, api.requests)) == {128_000}


@pytest.mark.parametrize(
    ("vendor", "effort", "refusal", "then"),
    [
        (
            "openai",
            "max",
            "Unsupported value: 'max' is not supported with the 'gpt-5.1' model."
            " Supported values are: 'none', 'low', 'medium', and 'high'.",
            "high",
        ),
        ("openai", "low", "Unsupported parameter: 'reasoning.effort'", None),
        ("anthropic", "high", "This model does not support the effort parameter.", None),
        ("gemini", "none", "Thinking level MINIMAL is not supported for this model.", "low"),
        ("ollama", "high", '"mistral-medium" does not support thinking', None),
        ("chat", "high", "`reasoning_effort` must be one of `none` or `default`", None),
    ],
)
def test_a_refused_effort_gives_way_to_the_nearest(talk, vendor, effort, refusal, then):
    api, body = after_a_refusal(talk, vendor, 400, refusal, effort=effort)
    assert api.effort(body) == then


@pytest.mark.parametrize(
    ("vendor", "status", "refusal", "then"),
    [
        ("anthropic", 400, "max_tokens: 128000 > 32000, which is the maximum allowed", 32_000),
        ("openai", 400, "'max_output_tokens': above maximum value. Expected <= 16384.", 16_384),
        ("gemini", 400, "maxOutputTokens is 128000 but the range ends at 8193 (exclusive)", 8192),
        ("chat", 400, "Invalid max_tokens value, the valid range is [1, 8192]", 8192),
        ("chat", 402, "Needs credits, or fewer max_tokens. You can only afford 9000.", 9000),
        (
            "chat",
            400,
            "You requested 128000 output tokens. The context length is only 65536",
            32_000,
        ),
        ("openai", 429, "Request too large for small on tokens per min (TPM)", 32_000),
    ],
)
def test_a_refused_limit_is_lowered(talk, vendor, status, refusal, then):
    api, body = after_a_refusal(talk, vendor, status, refusal, max_output_tokens=128_000)
    assert api.reply_limit(body) == then


def test_an_overflow_that_no_limit_mends_is_one_and_the_limit_returns(talk):
    refusal = "You requested {} output tokens. The context length is only 9"
    steps = [APIS["chat"].error(400, refusal.format(limit)) for limit in (16_000, 8192)]
    conversation = talk("chat", *steps, Turn("Done."))
    for expected in (ProviderError, ContextOverflow):
        with pytest.raises(expected):
            conversation.turn(max_output_tokens=16_000)
    conversation.turn(max_output_tokens=16_000)
    assert [body["max_tokens"] for body in conversation.api.requests] == [16_000, 8192, 16_000]
