"""The real SDKs, guarded, against a loopback model that uses all it is allowed."""

import asyncio
import gc
import inspect
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx
import httpx2
import openai
import pydantic
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from devassist import UsageError
from devassist.guard import Guard, LimitReached
from devassist.guard._library.clients import guarded
from devassist.guard._library.clients.replies import EventTap
from support.client_server import GreedyModel, chat, frame

PRICES = {"m": {"input": 1, "output": 10}}
HELLO = [{"role": "user", "content": "hello"}]
APIS = ("chat", "responses", "messages")
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading certificates would be most of the time.
every_api = pytest.mark.parametrize("api", APIS)
both_ways = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


class Answer(pydantic.BaseModel):
    answer: int


@pytest.fixture
def model():
    server = GreedyModel()
    yield server
    server.stop()


def client_of(model, api, is_async=False, **options):
    sdk, name = (anthropic, "Anthropic") if api == "messages" else (openai, "OpenAI")
    http = (httpx2.AsyncClient if is_async else httpx2.Client)(verify=TLS, trust_env=False)
    options = {"base_url": model.url, "api_key": "none", "http_client": http} | options
    return getattr(sdk, "Async" * is_async + name)(**options)


def resource(client, api):
    return client.chat.completions if api == "chat" else getattr(client, api)


def arguments(api, limit=300, **more):
    if api == "responses":
        return {"model": "m", "input": HELLO, "max_output_tokens": limit} | more
    return {"model": "m", "messages": HELLO, "max_tokens": limit} | more


def ask(client, api, **more):
    return resource(client, api).create(**arguments(api, **more))


def read(reply):
    """To its end, whichever form it has."""
    if isinstance(reply, pydantic.BaseModel):
        return reply
    if hasattr(reply, "__enter__"):
        with reply as opened:
            return list(opened) if hasattr(opened, "__iter__") else read(opened.parse())
    return read(reply.parse())


async def read_async(reply):
    reply = await reply if inspect.isawaitable(reply) else reply
    if isinstance(reply, pydantic.BaseModel):
        return reply
    if hasattr(reply, "__aenter__"):
        async with reply as opened:
            if hasattr(opened, "__aiter__"):
                return [event async for event in opened]
            return await read_async(opened.parse())
    return await read_async(reply.parse())


def run(client, use, **caps):
    guard = Guard(prices=PRICES, **caps)
    if type(client).__name__.startswith("Async"):
        return asyncio.run(guard.run(lambda context: read_async(use(context.guarded(client)))))
    return guard.run(lambda context: read(use(context.guarded(client))))


def tokens(result):
    return result.usage.input_tokens, result.usage.output_tokens


def reserved(client, api, *requests):
    """The input tokens held for each."""
    held = []
    with Guard(prices=PRICES)._new_run() as guarded_run:
        begin = guarded_run.begin_model_call
        guarded_run.begin_model_call = lambda call: held.append(call.input_tokens) or begin(call)
        for request in requests:
            ask(guarded(client, guarded_run), api, **request)
    return held


FORMS = {
    "plain": ask,
    "streamed": lambda c, api: ask(c, api, stream=True),
    "helper": lambda c, api: resource(c, api).stream(**arguments(api)),
    "parse": lambda c, api: resource(c, api).parse(
        **arguments(api),
        **{("response_format", "text_format", "output_format")[APIS.index(api)]: Answer},
    ),
    "raw": lambda c, api: resource(c, api).with_raw_response.create(**arguments(api)),
    "lazy": lambda c, api: resource(c, api).with_streaming_response.create(**arguments(api)),
    "beta": lambda c, api: ask(c.beta, api),
    "copied": lambda c, api: ask(c.with_options(timeout=9).copy(max_retries=1), api),
    "extra_body": lambda c, api: ask(c, api, limit=1, extra_body=arguments(api)),
}


@every_api
@both_ways
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_call_is_limited_and_booked(model, api, is_async, form):
    result = run(
        client_of(model, api, is_async), lambda c: FORMS[form](c, api), max_reply_tokens=70
    )
    assert result.ok and result.output and not result.warnings
    assert tokens(result) == model.billed
    assert model.billed[1] == 70


@both_ways
@pytest.mark.parametrize(
    ("api", "cap"), [*((api, {"max_cost": 0.05}) for api in APIS), ("chat", {"max_tokens": 5000})]
)
def test_fifty_parallel_calls_never_pass_the_cap(model, api, is_async, cap):
    model.delay = 0.02
    client = client_of(model, api, is_async)

    def call(client, number):
        return ask(client, api, limit=700, stream=bool(number % 2))

    def threads(context):
        copy = context.guarded(client)
        with ThreadPoolExecutor(50) as pool:
            calls = [pool.submit(lambda n: read(call(copy, n)), n) for n in range(50)]
        return [each.exception() for each in calls]

    async def tasks(context):
        copy = context.guarded(client)
        calls = (read_async(call(copy, number)) for number in range(50))
        return await asyncio.gather(*calls, return_exceptions=True)

    guard = Guard(prices=PRICES, **cap)
    result = asyncio.run(guard.run(tasks)) if is_async else guard.run(threads)
    given, made = model.billed
    ((name, most),) = cap.items()
    spent = (given + 10 * made) / 1e6 if name == "max_cost" else given + made
    assert 0.8 * most < spent <= most
    assert (result.stop_reason, tokens(result)) == (name, model.billed)
    assert sum(type(each) is LimitReached for each in result.output) == 50 - len(model.bills)


@every_api
def test_the_copy_is_a_real_client_and_the_original_is_untouched(model, api):
    client = client_of(model, api)

    def agent(context):
        with context.guarded(client) as copy:
            assert type(copy) is type(client)
            ask(copy, api)
        ask(client, api)
        ask(context.guarded(copy), api)

    assert Guard(max_reply_tokens=70).run(agent).usage.model_calls == 2
    assert [made for _, made in model.bills] == [70, 300, 70]


@every_api
def test_a_copy_with_another_http_client_stays_guarded(model, api):
    other = httpx2.Client(verify=TLS, trust_env=False)
    result = run(client_of(model, api), lambda c: ask(c.with_options(http_client=other), api))
    assert tokens(result) == model.billed


@pytest.mark.parametrize("stream", [False, True])
def test_azure_with_the_older_http_library(model, stream):
    http = httpx.Client(verify=TLS, trust_env=False)
    client = openai.AzureOpenAI(
        azure_endpoint=model.url, api_key="none", api_version="1", http_client=http
    )
    result = run(client, lambda c: ask(c, "chat", limit=openai.omit, stream=stream))
    assert tokens(result) == model.billed
    assert model.requests[0]["max_completion_tokens"] == 8192


def test_a_getter_picks_the_run_at_each_request(model):
    current = [None]
    client = guarded(client_of(model, "chat"), lambda: current[0])
    ask(client, "chat")
    with Guard(max_reply_tokens=70)._new_run() as current[0]:
        ask(client, "chat")
    assert [made for _, made in model.bills] == [300, 70]


@every_api
def test_a_refusal_is_neither_wrapped_nor_retried(model, api):
    client = client_of(model, api, max_retries=5)
    with Guard(max_tokens=100)._new_run() as guarded_run, pytest.raises(LimitReached) as caught:
        ask(guarded(client, guarded_run), api)
    assert type(caught.value) is LimitReached
    assert (list(guarded_run.refusals.values()), model.requests) == ([1], [])


@every_api
@both_ways
def test_each_retry_reserves_and_a_refused_one_gives_its_room_back(model, api, is_async):
    model.faults = [500, 503]
    result = run(client_of(model, api, is_async), lambda c: ask(c, api), max_tokens=500)
    assert (result.ok, result.usage.model_calls, tokens(result)) == (True, 3, model.billed)


@every_api
def test_a_retry_after_a_gateway_time_out_does_not_get_the_same_room(model, api):
    model.faults = [504]
    result = run(client_of(model, api), lambda c: ask(c, api), max_tokens=500)
    assert (result.stop_reason, len(model.requests)) == ("max_tokens", 1)


@every_api
def test_a_connection_that_failed_costs_nothing(model, api):
    with socket.socket() as closed, Guard()._new_run() as guarded_run:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises((openai.APIConnectionError, anthropic.APIConnectionError)):
            ask(guarded(client_of(model, api, base_url=url, max_retries=0), guarded_run), api)
    assert (guarded_run.budget._held_tokens, guarded_run.result().warnings) == (0, [])


@every_api
def test_the_sdk_does_not_sleep_past_the_time_cap(model, api):
    model.faults = [429]
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)):
        run(client_of(model, api), lambda c: ask(c, api), max_seconds=5)


@both_ways
@pytest.mark.parametrize(
    ("api", "fault", "stream"),
    [
        ("chat", "hang", False),
        ("messages", "trickle", False),
        ("responses", "trickle", True),
        ("messages", "stall", True),
    ],
)
def test_a_slow_call_ends_at_the_time_cap(model, api, fault, stream, is_async):
    client = client_of(model, api, is_async)
    resource(client, api)  # Its import takes time.
    model.faults = [fault]
    with Guard(max_seconds=0.3)._new_run() as guarded_run, pytest.raises(LimitReached):
        reply = ask(guarded(client, guarded_run), api, stream=stream)
        asyncio.run(read_async(reply)) if is_async else read(reply)
    assert not model.has_outlasted_a_fault
    assert guarded_run.result().stop_reason == "max_seconds"


@every_api
@both_ways
@pytest.mark.parametrize("fault", ["cut", "trickle"], ids=["cut", "abandoned"])
def test_a_stream_that_ends_early_keeps_its_room(model, api, fault, is_async):
    model.faults = [fault]

    async def leave(reply):
        async with await reply as stream:
            await anext(aiter(stream))

    with Guard()._new_run() as guarded_run:
        reply = ask(guarded(client_of(model, api, is_async), guarded_run), api, stream=True)
        if is_async:
            asyncio.run((read_async if fault == "cut" else leave)(reply))
        else:
            with reply:
                list(reply) if fault == "cut" else next(reply)
        assert not guarded_run.model_calls.in_flight
        assert guarded_run.budget._held_tokens >= sum(model.billed)


def test_a_stream_dropped_unread_is_no_longer_waited_for(model):
    with Guard()._new_run() as guarded_run:
        ask(guarded(client_of(model, "chat"), guarded_run), "chat", stream=True)
        gc.collect()
        assert not guarded_run.model_calls.in_flight


@pytest.mark.parametrize("asked", [False, True])
def test_the_usage_chunk_is_shown_only_if_asked_for(model, asked):
    options = {"stream": True, "stream_options": {"include_usage": asked}}
    result = run(client_of(model, "chat"), lambda c: ask(c, "chat", **options))
    assert [bool(chunk.usage) for chunk in result.output] == [False, False] + [True] * asked
    assert tokens(result) == model.billed


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_events_may_be_split_anywhere(newline):
    _, events = chat({"model": "m", "stream_options": {"include_usage": True}}, 7, 9)
    frames, replies = [frame(event).replace(b"\n", newline) for event in events], []
    tap = EventTap(replies.append, hides_usage=True)
    shown = [event for byte in b"".join(frames) for event in tap.feed(bytes([byte]))]
    assert shown == frames[:2] + frames[3:]
    assert [reply["usage"]["completion_tokens"] for reply in replies] == [9]


@both_ways
@pytest.mark.parametrize("stream", [False, True])
def test_a_compressed_reply(model, stream, is_async):
    model.faults = ["gzip"]
    result = run(client_of(model, "chat", is_async), lambda c: ask(c, "chat", stream=stream))
    assert result.output and tokens(result) == model.billed


def test_missing_usage_is_booked_as_all_that_was_reserved(model):
    model.faults = ["no_usage"]
    result = run(client_of(model, "chat"), lambda c: ask(c, "chat"))
    assert sum(tokens(result)) > sum(model.billed)


def test_choices_share_the_room(model):
    result = run(client_of(model, "chat"), lambda c: ask(c, "chat", n=5), max_tokens=1000)
    assert 700 < sum(tokens(result)) == sum(model.billed) <= 1000


def test_embeddings_are_booked(model):
    client = client_of(model, "chat")
    result = run(client, lambda c: c.embeddings.create(model="m", input="hi"), max_tokens=200)
    assert tokens(result) == model.billed == (9, 0)


@pytest.mark.parametrize(("cap", "fits"), [(4000, True), (2000, False)])
def test_the_thinking_budget_stays_under_the_limit(model, cap, fits):
    options = {"limit": 9000, "thinking": {"type": "enabled", "budget_tokens": 8000}}
    result = run(
        client_of(model, "messages"), lambda c: ask(c, "messages", **options), max_tokens=cap
    )
    assert (result.stop_reason, len(model.requests)) == ("max_tokens", fits)
    assert all(1024 <= r["thinking"]["budget_tokens"] < r["max_tokens"] for r in model.requests)


def test_an_unchanged_prefix_is_reserved_at_its_reported_count(model):
    model.bytes_a_token = 4
    long, other = ([{"role": "user", "content": letter * 40_000}] for letter in "ab")
    turns = [{"messages": each} for each in (long, long + HELLO, other + HELLO)]
    first, longer, changed = reserved(client_of(model, "chat"), "chat", *turns)
    assert first > 40_000 and changed > 40_000
    assert model.bills[1][0] <= longer < 10_300


def test_a_previous_response_is_counted(model):
    client = client_of(model, "responses")
    earlier = ask(client, "responses").id
    chained = {"previous_response_id": earlier}
    assert 345 < reserved(client, "responses", {}, chained)[1] < 700 and not model.questions
    assert reserved(client, "responses", chained)[0] >= model.count


@pytest.mark.parametrize("size", [10, 1_000_000])
def test_an_image_is_not_counted_by_its_bytes(model, size):
    image = {"type": "image", "source": {"type": "base64", "data": "A" * size}}
    request = {"messages": [{"role": "user", "content": [image]}]}
    assert 8000 < reserved(client_of(model, "messages"), "messages", request)[0] < 8300


@both_ways
def test_a_file_is_counted_by_the_service(model, is_async):
    document = {"type": "document", "source": {"type": "file", "file_id": "f"}}

    def use(client):
        return ask(client, "messages", messages=[{"role": "user", "content": [document]}])

    assert (
        run(client_of(model, "messages", is_async), use, max_tokens=7000).stop_reason
        == "max_tokens"
    )
    model.count = None
    with pytest.raises(UsageError, match="document"):
        run(client_of(model, "messages", is_async), use, max_cost=1)
    assert not model.requests


@pytest.mark.parametrize(
    ("api", "use"),
    [
        ("chat", lambda c: c.images.generate(prompt="a cat")),
        ("chat", lambda c: c.audio.speech.create(input="hi", model="m", voice="ash")),
        ("chat", lambda c: ask(c, "responses", background=True)),
        ("chat", lambda c: ask(c, "chat", limit=-1)),
        ("messages", lambda c: c.messages.batches.create(requests=[])),
    ],
)
def test_what_cannot_be_metered_is_refused(model, api, use):
    with pytest.raises(UsageError):
        run(client_of(model, api), use)
    assert not model.requests


def test_a_websocket_is_refused(model):
    with pytest.raises(Exception, match="opens-no-websocket"):
        run(client_of(model, "responses"), lambda c: c.responses.connect())


@pytest.mark.parametrize(
    ("api", "extra"),
    [
        ("responses", {"tools": [{"type": "web_search"}]}),
        ("chat", {"service_tier": "priority"}),
        ("messages", {"cache_control": {"type": "ephemeral", "ttl": "1h"}}),
    ],
)
def test_an_extra_charge_is_refused_under_a_cost_cap_and_else_warned_of(model, api, extra):
    client = client_of(model, api)
    with pytest.raises(UsageError, match="max_cost"):
        run(client, lambda c: ask(c, api, **extra), max_cost=1)
    result = run(client, lambda c: ask(c, api, **extra))
    assert "no known bound" in result.warnings[0] and tokens(result) == model.billed


def test_free_requests_pass(model):
    def agent(context):
        context.guarded(client_of(model, "chat")).models.list()
        messages = context.guarded(client_of(model, "messages")).messages
        return messages.count_tokens(model="m", messages=HELLO).input_tokens

    result = Guard(max_tokens=1).run(agent)
    assert (result.output, result.usage.model_calls) == (model.count, 0)


def test_anthropics_own_span_is_off(model):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    client = client_of(model, "messages", open_telemetry={"tracer_provider": provider})
    run(client, lambda c: ask(c.with_options(timeout=9), "messages"))
    assert not spans.get_finished_spans()
    ask(client, "messages")
    assert len(spans.get_finished_spans()) == 1


@pytest.mark.parametrize(("api", "sdk"), [("chat", openai), ("messages", anthropic)])
def test_an_sdk_that_has_changed_is_refused(model, monkeypatch, api, sdk):
    client = client_of(model, api)
    monkeypatch.delattr(client, "_client")
    with pytest.raises(UsageError, match="cannot be guarded: its client has no _client"):
        Guard(clients=client)
    monkeypatch.setattr(sdk, "__version__", "99.0.0")
    with pytest.raises(UsageError, match=r"99\.0\.0 cannot be guarded; upgrade"):
        run(client, lambda c: ask(c, api))


@every_api
@both_ways
def test_a_collected_copy_leaves_the_sdks_own_connections_open(model, api, is_async):
    client = client_of(model, api, is_async, http_client=None)

    async def agent(context):
        for _ in range(2):
            reply = ask(context.guarded(client), api)
            if is_async:
                await reply
            gc.collect()
            await asyncio.sleep(0)

    assert asyncio.run(Guard().run(agent)).usage.model_calls == 2
    assert not client.is_closed()


def test_only_a_client_can_be_guarded():
    with pytest.raises(UsageError, match="not an OpenAI or Anthropic client"):
        Guard().run(lambda context: context.guarded("gpt"))


@every_api
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_a_cap_cut_is_returned_and_the_cap_named(model, api, stream):
    result = run(
        client_of(model, api), lambda c: ask(c, api, limit=900, stream=stream), max_tokens=600
    )
    assert result.stop_reason == "max_tokens" and result.output


@pytest.mark.parametrize("case", ["unread streams", "in the loop", "in a thread that blocks it"])
def test_a_call_waits_only_for_those_that_will_end(model, case):
    model.delay = 0.2

    async def agent(context):
        def call(is_async, **more):
            return ask(
                context.guarded(client_of(model, "chat", is_async)), "chat", limit=1000, **more
            )

        first = asyncio.create_task(call(True, stream=case == "unread streams"))
        while not (model.requests or first.done()):
            await asyncio.sleep(0.005)
        if case == "unread streams":
            await read_async(call(True, stream=True))
        elif case == "in the loop":
            call(False)
        else:
            with ThreadPoolExecutor() as pool:
                pool.submit(call, False).result()
        return await read_async(first)

    result = asyncio.run(Guard(max_tokens=1800, max_seconds=20).run(agent))
    assert (result.stop_reason, len(model.requests)) == ("max_tokens", 2)
    assert tokens(result) == model.billed


def test_a_given_client_is_not_replaced_by_the_environments(model):
    guard = Guard(clients=client_of(model, "chat"))
    assert guard.run(lambda context: ask(context.openai, "chat")).ok
    with pytest.raises(UsageError, match="no AsyncOpenAI"):
        guard.run(lambda context: context.async_openai)
