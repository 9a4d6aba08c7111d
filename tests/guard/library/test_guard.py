import asyncio
import contextlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from devassist import TokenUsage, ToolError, UsageError
from devassist.guard import BreakerOpen, Guard, LimitReached, VerificationFailed, listed_price
from devassist.guard._library.model_calls import PlannedCall
from devassist.guard.prices import cost_ceiling, worst_cost

PRICES = {"m": {"input": 0, "output": 1000}}  # A tenth of a cent a token.


def flaky():
    raise ConnectionError("down")


async def answer(ctx):
    await asyncio.sleep(0)
    return {"ok": True} if ctx.retry_feedback else "prose"


def test_a_rejected_output_is_tried_again_sync_or_async():
    guard = Guard(verify=["is_json_object", lambda candidate: candidate.output == {"ok": True}])
    results = [
        guard.run(lambda ctx: asyncio.run(answer(ctx))),
        asyncio.run(guard.run(answer)),
        asyncio.run(guard.run(lambda ctx: answer(ctx))),
    ]
    for result in results:
        assert (result.ok, result.output, result.attempts) == (True, {"ok": True}, 2)
        assert [outcome.passed for outcome in result.verifiers] == [True, True]


def test_an_async_verifier_runs_in_the_agents_loop():
    async def agent(ctx):
        return asyncio.get_running_loop()

    async def same_loop(candidate):
        return candidate.output is asyncio.get_running_loop()

    assert asyncio.run(Guard(verify=same_loop).run(agent)).ok


def test_the_last_rejection_is_a_result_or_in_strict_mode_an_exception():
    result = Guard(verify="non_empty", max_attempts=2).run(lambda ctx: "")
    assert (result.stop_reason, result.attempts, result.ok) == ("verifier_rejected", 2, False)
    with pytest.raises(VerificationFailed, match="the answer is empty") as raised:
        Guard(verify="non_empty", strict=True).run(lambda ctx: "")
    assert raised.value.result.attempts == 3


def test_an_agent_that_swallows_every_exception_is_still_stopped():
    made = []

    def agent(ctx):
        while True:
            with contextlib.suppress(Exception):
                ctx.call_tool(made.append, 1)

    result = Guard(max_tool_calls=4).run(agent)
    assert (result.stop_reason, len(made), result.usage.tool_calls) == ("max_tool_calls", 4, 4)


def test_a_cap_is_found_in_a_wrapped_exception_but_the_agents_own_pass_through():
    async def in_a_group(ctx):
        async with asyncio.TaskGroup() as group:
            for _ in range(3):
                group.create_task(ctx.call_tool(asyncio.sleep, 0))

    assert asyncio.run(Guard(max_tool_calls=1).run(in_a_group)).stop_reason == "max_tool_calls"
    with pytest.raises(ConnectionError):
        Guard().run(lambda ctx: ctx.call_tool(flaky))


def test_time_outs():
    never = threading.Event()
    result = asyncio.run(Guard(max_seconds=0.05).run(lambda ctx: asyncio.sleep(600)))
    assert result.stop_reason == "max_seconds"
    with pytest.raises(TimeoutError, match="wait gave no result"):
        Guard(tool_timeout=0.05).run(lambda ctx: ctx.call_tool(never.wait))
    never.set()


def test_a_breaker_outlasts_the_run_and_ignores_bad_calls():
    def picky():
        raise ToolError("bad argument")

    def agent(ctx):
        for name in ["picky"] * 3 + ["flaky"] * 2 + ["unknown"]:
            with contextlib.suppress(ToolError, ConnectionError):
                ctx.call_tool(name)
        return {name: breaker.state for name, breaker in ctx.circuit_breakers.items()}

    guard = Guard(tools=[flaky, picky], breakers={"default": {"failures": 2}})
    assert guard.run(agent).output == {"picky": "closed", "flaky": "open"}
    assert guard.run(lambda ctx: ctx.call_tool(flaky)).stop_reason == "breaker_open"
    with pytest.raises(BreakerOpen), guard.circuit_breakers["flaky"].calling():
        pass


def test_parallel_calls_wait_for_room_that_others_give_back():
    def one(guarded_run):
        call = guarded_run.begin_model_call(PlannedCall("", "m", 10, 1000))
        time.sleep(0.002)
        call.settle(TokenUsage(input_tokens=10, output_tokens=2))
        return call.max_output_tokens

    with (
        Guard(max_cost=2.2, prices=PRICES)._new_run() as guarded_run,
        ThreadPoolExecutor(50) as pool,
    ):
        assert list(pool.map(one, [guarded_run] * 50)) == [1000] * 50
    assert guarded_run.result().usage.cost_usd == 0.1


def test_a_caller_never_waits_for_its_own_open_call():
    with Guard(max_cost=1, prices=PRICES)._new_run() as guarded_run:
        guarded_run.begin_model_call(PlannedCall("", "m", 10, 1000))
        with pytest.raises(LimitReached):
            guarded_run.begin_model_call(PlannedCall("", "m", 10, 1000))
        with pytest.raises(UsageError, match="the price of openai:unheard-of"):
            guarded_run.begin_model_call(PlannedCall("openai", "unheard-of", 10, 10))
    with pytest.raises(UsageError, match="is over"):
        guarded_run.context.call_tool(print)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.toml", '\ufeffversion = 1\r\nMax-Tool-Calls = 1\r\nverify = ["non_empty"]\r\n'),
        ("g.YAML", "max_tool_calls: '1'\n\nverify: non_empty\nstrict: no\n"),
    ],
)
def test_from_config(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    result = Guard.from_config(tmp_path / name, tools=[str]).run(lambda ctx: ctx.call_tool("str"))
    assert (result.stop_reason, result.verifiers[0].name) == ("max_tool_calls", "non_empty")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_cots = 1", "did you mean max_cost"),
        ("max_cost = -1", "above 0"),
        ("max_attempts = 0", "above 0"),
        ('verify = "matches_regex:("', "matches_regex"),
        ('breaker_store = "etcd://user:secret@host"', "must be memory, sqlite"),
    ],
)
def test_a_bad_config_names_the_cause(text, message, tmp_path):
    (tmp_path / "g.toml").write_text(text)
    with pytest.raises(UsageError, match=message) as raised:
        Guard.from_config(tmp_path / "g.toml")
    assert "secret" not in str(raised.value)


def test_the_policy_is_a_ceiling(tmp_path, monkeypatch):
    (tmp_path / "policy.toml").write_text("max_tool_calls = 1")
    monkeypatch.setenv("DEVASSIST_POLICY", str(tmp_path / "policy.toml"))
    result = Guard(max_tool_calls=9).run(lambda ctx: [ctx.call_tool(int) for _ in range(2)])
    assert result.stop_reason == "max_tool_calls" and "ceiling" in result.warnings[0]


SPANS = """
import sys
from devassist.guard import Guard
Guard().run(lambda ctx: ctx.call_tool(int))
heavy = ("openai", "anthropic", "opentelemetry", "redis", "asyncio", "devassist.agent")
assert not [name for name in sys.modules if name.startswith(heavy)]

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(export.SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
with trace.get_tracer("app").start_as_current_span("request"):
    Guard(verify="non_empty").run(lambda ctx: ctx.call_tool(int))
spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
print(*(f"{spans[s.parent.span_id].name}>{s.name}" for s in spans.values() if s.parent))
"""


def test_it_imports_little_and_its_spans_join_the_applications():
    done = subprocess.run([sys.executable, "-c", SPANS], capture_output=True, env=os.environ)
    assert done.stdout.decode().split() == [
        "agent_attempt>tool_call",
        "agent_attempt>verifier_run",
        "agent_run>agent_attempt",
        "request>agent_run",
    ], done.stderr.decode()


@pytest.mark.parametrize("timeout", [None, 9])
def test_an_async_tool_behind_a_lambda_is_booked_when_it_ends(timeout):
    async def fails():
        flaky()

    async def agent(ctx):
        for _ in range(4):
            with contextlib.suppress(ConnectionError):
                await ctx.call_tool("t")

    guard = Guard(tools={"t": lambda: fails()}, tool_timeout=timeout)
    assert asyncio.run(guard.run(agent)).stop_reason == "breaker_open"


def test_the_time_cap_is_named_when_it_cuts_a_tool_or_a_verifier():
    def agent(ctx):
        with contextlib.suppress(LimitReached):
            ctx.call_tool(time.sleep, 1)

    assert Guard(max_seconds=0.1, tool_timeout=9).run(agent).stop_reason == "max_seconds"
    guard = Guard(max_seconds=0.1, max_attempts=1, strict=True, verify=lambda _: time.sleep(1))
    assert guard.run(str).stop_reason == "max_seconds"


def test_lambdas_and_methods_have_breakers_of_their_own():
    guard, tools = Guard(), [lambda: 1, lambda: 2, [].copy, {}.copy, threading.Event().is_set]
    guard.run(lambda ctx: [ctx.call_tool(tool) for tool in tools * 2])
    assert list(guard.circuit_breakers)[2:] == ["list.copy", "dict.copy", "Event.is_set"]


def test_a_store_that_is_down_is_warned_of_when_a_breaker_is_used_directly(tmp_path, caplog):
    guard = Guard(breaker_store=tmp_path)  # A folder is no database.
    assert guard.circuit_breakers["x"].state == "closed" and "is down" in caplog.text
    assert "is down" in guard.run(lambda ctx: ctx.circuit_breakers["x"].state).warnings[0]


def test_a_generator_is_no_agent():
    async def agent(ctx):
        yield

    for each in (agent, lambda ctx: (n for n in "a")):
        with pytest.raises(UsageError, match="generator"):
            Guard().run(each)


@pytest.mark.parametrize(
    "name", ["verify", "clients", "tools", "breaker_store", "breakers", "prices", "on_event"]
)
def test_an_argument_may_be_none_but_not_of_the_wrong_type(name):
    assert Guard(**{name: None}).run(str).ok
    with pytest.raises(UsageError):
        Guard(**{name: 5})


@pytest.mark.parametrize("value", ['"URL\nx: [1', "\n  url: URL", "[URL]", "!!int URL", "*secret"])
def test_a_config_error_quotes_no_password(value, tmp_path):
    path = tmp_path / "g.yaml"
    path.write_text("breaker_store: " + value.replace("URL", "redis://:secret@127.0.0.1"))
    with pytest.raises(UsageError) as raised:
        Guard.from_config(path)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("tokens", [0, 257, 4097, 199_999, 200_001])
def test_a_cached_price_is_never_too_low(tokens):
    price = listed_price("anthropic", "claude-sonnet-5-5")
    assert cost_ceiling(price, tokens, 500) >= worst_cost(price, tokens, 500)
