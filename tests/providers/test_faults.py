"""Every failure is one request, and one line that names the cause."""

import json
import socket

import pytest
from provider_apis import APIS
from provider_apis.chat import chunk
from provider_apis.conversation import Conversation
from provider_apis.server import KEY, Call, Raw, Turn

from devassist import ContextOverflow, ModelConfig, ProviderError

PAGE = "<html>\n<body>Sign in to the network</body>\n</html>"
HTML, STREAM = {"Content-Type": "text/html"}, {"Content-Type": "text/event-stream"}
NONSENSE = {
    "a page": Raw(200, PAGE, HTML),
    "an empty object": Raw(200, {}),
    "nothing": Raw(200, ""),
    "broken JSON": Raw(200, '{"choices": ['),
    "a broken event": Raw(200, 'event: message_start\ndata: {"type": \n\n', STREAM),
    "an empty event": Raw(200, "event: message_start\ndata: {}\n\n", STREAM),
    "a list for an event": Raw(200, "event: message_start\ndata: [1]\n\n", STREAM),
    "a gateway's page": Raw(502, PAGE, HTML),
    "an empty error": Raw(500, ""),
    "a closed connection": None,
}


def failure(conversation, **changes):
    with pytest.raises(ProviderError) as caught:
        conversation.turn(**changes)
    error = caught.value
    assert str(error).isprintable() and KEY not in str(error) and "<html" not in str(error)
    assert error.__cause__ is None
    assert conversation.api is None or len(conversation.api.requests) == 1
    return error


@pytest.mark.parametrize(
    ("fault", "advice"),
    [("wrong_key", "_API_KEY"), ("spent_quota", "add credit"), ("unknown_model", "No model small")],
)
def test_what_waiting_cannot_mend_is_final(talk, vendor, fault, advice):
    error = failure(talk(vendor, getattr(APIS[vendor], fault)))
    assert type(error) is ProviderError and not error.transient
    assert advice in str(error)


def test_a_bad_request_is_final_and_quotes_the_service(talk, vendor):
    error = failure(talk(vendor, APIS[vendor].error(400, "No tools\nhere\x1b" + "!" * 5000)))
    assert not error.transient and "No tools here" in str(error) and len(str(error)) < 500


def test_an_endless_reply_is_cut_off(talk, vendor):
    reply = talk(vendor, Turn("Hello", fault="endless")).turn(max_output_tokens=100)
    assert reply.cut_off and not reply.calls


def test_a_huge_error_is_not_read_to_its_end(talk, vendor):
    assert failure(talk(vendor, Raw(503, "x" * 3_000_000))).transient


def test_an_overflow_is_told_apart(talk, vendor, monkeypatch):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "8192")
    error = failure(talk(vendor, APIS[vendor].overflow))
    assert isinstance(error, ContextOverflow) and not error.transient


def test_a_rate_limit_says_how_long_to_wait(talk, vendor):
    error = failure(talk(vendor, APIS[vendor].rate_limit))
    assert (error.transient, error.retry_after) == (True, 2)


@pytest.mark.parametrize(
    ("header", "seconds"), [("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None), ("nan", None)]
)
def test_other_forms_of_retry_after(talk, header, seconds):
    assert failure(talk("chat", Raw(429, {}, {"Retry-After": header}))).retry_after == seconds


def limited_in_the_stream(vendor, text, after_output):
    """A stream that opens, and then holds a rate limit."""
    error = {"type": "tokens", "code": "rate_limit_exceeded", "message": text}
    opening, output = {
        "openai": (
            {"type": "response.created"},
            {"type": "response.output_text.delta", "delta": "I"},
        ),
        "chat": (chunk({"role": "assistant", "content": ""}), chunk({"content": "I"})),
        "anthropic": (
            {"type": "message_start", "message": {}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
        ),
    }[vendor]
    events = [opening, *[output] * after_output, {"type": "error", "error": error}]
    names = [f"event: {e['type']}\n" if "type" in e and vendor != "chat" else "" for e in events]
    frames = (f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(names, events, strict=True))
    return Raw(200, "".join(frames), STREAM)


@pytest.mark.parametrize("vendor", ["openai", "chat", "anthropic"])
@pytest.mark.parametrize(
    ("wait", "seconds", "after_output"),
    [
        ("in 22.5s.", 22.5, False),
        ("in 1m3s", 63, False),
        ("in 250ms", 0.25, True),
        ("", None, False),
    ],
)
def test_a_rate_limit_in_the_stream_is_free_until_there_is_output(
    talk, vendor, wait, seconds, after_output
):
    step = limited_in_the_stream(vendor, f"Please try again {wait}", after_output)
    error = failure(talk(vendor, step))
    assert (error.transient, error.busy, error.retry_after) == (True, True, seconds)
    assert error.may_be_billed is after_output


@pytest.mark.parametrize("status", [500, 503, 529])
def test_a_server_error_is_transient(talk, vendor, status):
    error = failure(talk(vendor, APIS[vendor].error(status, "Overloaded")))
    assert error.busy is (status != 500)
    assert error.transient and f"{status}: Overloaded" in str(error)


@pytest.mark.parametrize(
    ("fault", "cause"), [("truncated", "early"), ("dropped", "dropped"), ("error", "answered")]
)
def test_half_a_stream_is_not_a_reply(talk, vendor, fault, cause):
    error = failure(talk(vendor, Turn("Reading.", [Call("read")], fault=fault)))
    assert error.transient and error.may_be_billed and cause in str(error)


@pytest.mark.parametrize(("status", "is_billed"), [(429, False), (503, False), (504, True)])
def test_an_error_status_may_be_billed_as_the_guards_table_says(talk, vendor, status, is_billed):
    assert failure(talk(vendor, APIS[vendor].error(status, "No"))).may_be_billed is is_billed


@pytest.mark.parametrize("fault", ["stalled", "kept_alive"])
def test_the_timeout_bounds_the_whole_reply(talk, vendor, fault):
    conversation = talk(vendor, Turn("Reading.", fault=fault))
    with pytest.raises(ProviderError, match="in time") as caught:
        conversation.turn(timeout=0.4)
    assert caught.value.transient


@pytest.mark.parametrize("what", NONSENSE)
def test_nonsense_is_a_provider_error(talk, vendor, what):
    error = failure(talk(vendor, NONSENSE[what]))
    assert error.transient and "127.0.0.1" in str(error)


def test_a_redirect_is_not_followed(talk, serve, vendor):
    elsewhere = serve(vendor, Turn("Done."))
    error = failure(talk(vendor, Raw(307, "", {"Location": elsewhere.url})))
    assert not error.transient and elsewhere.requests == []


def test_a_refused_connection_is_transient(providers, vendor):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        model = providers[vendor].create(ModelConfig(name="small", base_url=url, api_key=KEY))
        error = failure(Conversation(model, None))
    assert error.transient and not error.may_be_billed and "cannot reach 127.0.0.1" in str(error)
