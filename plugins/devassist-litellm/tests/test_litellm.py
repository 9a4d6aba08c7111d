"""LiteLLM against the loopback APIs that the built-in providers are tested with."""

import json
import os
import subprocess

import pytest
from devassist_litellm import devassist_providers
from provider_apis import APIS
from provider_apis.conversation import Conversation
from provider_apis.server import ANSWER, INPUT, KEY, REASONING, Call, Raw, Turn

from devassist import ContextOverflow, Message, ModelConfig, ProviderError, TokenUsage, UsageError
from support.machine import COMMAND
from support.projects import BUGGY, FIXED, TESTS, lay_out

[PROVIDER] = devassist_providers()
MODELS = {"chat": "openai/small", "anthropic": "anthropic/claude-sonnet-5-5"}
READ = Call("read", '{"path": "a"}')


@pytest.fixture(params=MODELS)
def vendor(request):
    return request.param


@pytest.fixture
def talk(vendor):
    started = []

    def start(*steps):
        api = APIS[vendor](*steps)
        started.append(api)
        config = ModelConfig(name=MODELS[vendor], base_url=api.url, api_key=KEY)
        return Conversation(PROVIDER.create(config), api)

    yield start
    for api in started:
        api.stop()
    assert [rule for api in started for rule in api.broken_rules] == []


def failure(conversation, **changes):
    with pytest.raises(ProviderError) as caught:
        conversation.turn(**changes)
    assert str(caught.value).isprintable() and KEY not in str(caught.value)
    assert len(conversation.api.requests) == 1
    return caught.value


def test_a_model_must_be_named():
    with pytest.raises(UsageError, match="litellm:VENDOR/MODEL"):
        PROVIDER.create(ModelConfig(name=""))


def test_text_calls_and_usage_come_from_one_limited_request(talk):
    conversation = talk(Turn("Reading.", [READ]))
    reply, api = conversation.turn(), conversation.api
    assert (reply.text, [call.arguments for call in reply.calls]) == ("Reading.", [READ.arguments])
    assert reply.usage == TokenUsage(
        input_tokens=INPUT,
        output_tokens=ANSWER + REASONING,
        cache_read_tokens=api.cache_read,
        cache_write_tokens=api.cache_write,
    )
    assert [api.reply_limit(body) for body in api.requests] == [4321]


@pytest.mark.parametrize("vendor", ["chat"])
def test_missing_usage_is_not_guessed(talk):
    assert talk(Turn("Done.", has_usage=False)).turn().usage is None


@pytest.mark.parametrize("vendor", ["anthropic"])
def test_the_effort_is_sent_in_the_vendors_form(talk):
    conversation = talk(Turn("Done."))
    conversation.turn(effort="low"), conversation.turn()
    assert [conversation.api.effort(body) for body in conversation.api.requests] == ["low", None]


def test_a_follow_up_comes_in_strict_order_with_an_effort_that_may_not_apply(talk):
    conversation = talk(Turn("", [READ]), Turn("Done."))
    conversation.turn()
    conversation.history.append(Message(role="user", text="Use Decimal."))
    assert conversation.turn(effort="max").text == "Done."


@pytest.mark.parametrize("vendor", ["chat"])
def test_a_rate_limit_in_the_stream_is_free_and_gives_its_wait(talk):
    body = {"error": {"code": "rate_limit_exceeded", "message": "Please try again in 22.5s."}}
    error = failure(talk(Raw(200, f"data: {json.dumps(body)}\n\n")))
    assert (error.busy, error.retry_after, error.may_be_billed) == (True, 22.5, False)


def test_repaired_calls_go_back(talk):
    conversation = talk(Turn("", [READ, READ]), Turn("", [Call("read", '{"pa')], "cut_off"))
    replies = [conversation.turn() for _ in range(3)]
    assert [(len(r.calls), r.cut_off) for r in replies] == [(2, False), (1, True), (1, True)]


@pytest.mark.parametrize("vendor", ["anthropic"])
def test_claude_gets_its_signatures_back_and_is_asked_to_cache(talk):
    conversation = talk(Turn("", [READ]))
    for _ in range(3):
        conversation.turn()
    api = conversation.api
    assert api.returned_signatures(api.requests[-1]) == api.signatures[:2]
    assert json.dumps(api.requests[-1]).count("cache_control") == 2


@pytest.mark.parametrize(
    ("fault", "advice"),
    [("wrong_key", "_API_KEY"), ("spent_quota", "add credit"), ("unknown_model", "--model")],
)
def test_what_waiting_cannot_mend_is_final(talk, vendor, fault, advice):
    error = failure(talk(getattr(APIS[vendor], fault)))
    assert not error.transient and advice in str(error)


def test_an_overflow_is_told_apart(talk, vendor):
    assert isinstance(failure(talk(APIS[vendor].overflow)), ContextOverflow)


def test_a_rate_limit_says_how_long_to_wait(talk, vendor):
    error = failure(talk(APIS[vendor].rate_limit))
    assert (error.transient, error.retry_after) == (True, 2)


@pytest.mark.parametrize(
    "step",
    [
        *(Turn("Reading.", [READ], fault=fault) for fault in ("truncated", "dropped", "error")),
        Raw(503, "<html>\n</html>"),
        Raw(200, "<html>\n</html>"),
        Raw(200, {}),
        Raw(200, 'data: {"type": \n\n'),
        None,
    ],
)
def test_half_a_reply_or_nonsense_is_transient(talk, step):
    assert failure(talk(step)).transient


@pytest.mark.parametrize(
    ("step", "is_billed"),
    [
        *((Raw(status, {}), False) for status in (400, 401, 429, 503)),
        *((Raw(status, {}), True) for status in (408, 504)),
        (Turn("Reading.", fault="error"), True),
        (None, True),
    ],
)
def test_a_failure_may_be_billed_as_the_guards_table_says(talk, step, is_billed):
    assert failure(talk(step)).may_be_billed is is_billed


def test_a_stalled_reply_times_out(talk):
    assert failure(talk(Turn("Reading.", fault="stalled")), timeout=2).transient


@pytest.mark.parametrize("vendor", ["chat"])
def test_a_bug_is_fixed_from_end_to_end_after_a_server_error(talk, tmp_path):
    project = lay_out(tmp_path / "project", {"stats.py": BUGGY, "test_stats.py": TESTS})
    write = Call("write_file", json.dumps({"file_path": "stats.py", "content": FIXED}))
    api = talk(Raw(503, {}), Turn("", [write, Call("finish", '{"summary": "Done."}')])).api
    command = [COMMAND, "fix", project, "--model", "litellm:openai/small", "--base-url", api.url]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "DEVASSIST_API_KEY": KEY,
        "DEVASSIST_SANDBOX": "none",
    }
    done = subprocess.run(
        [*command, "--json"], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["status"] == "fixed"
    assert (project / "stats.py").read_text() == FIXED
