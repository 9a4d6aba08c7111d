"""The real Agents SDK and OpenAI SDK, against servers on loopback."""

import asyncio
import importlib
import json
import runpy
import sys
from pathlib import Path

import agents
import openai
import pytest
from agents import Agent, ModelSettings, RunConfig, Runner, function_tool
from agents.mcp import MCPServerStdio

from devassist.guard import Guard, VerificationFailed
from devassist.guard.openai_agents import GuardedRunner
from devassist.util.errors import UsageError
from support.scripted import Fault, Handler, Turn, call
from support.traces import MENDED_AFTER_A_TOOL, recording, tree_of

agents.set_tracing_disabled(True)
agents.set_trace_processors([])
PRICES = {"scripted": {"input": 2, "output": 10}}
NOW = {"retry-after-ms": "1"}
ASK = call("helper", input="Look.")


@function_tool
def look() -> str:
    return "Nothing."


def client_of(server):
    http = openai.DefaultAsyncHttpxClient(verify=False)  # Loading certificates is slow.
    return openai.AsyncOpenAI(base_url=server.url, api_key="none", http_client=http)


def agent_of(server, name="a", **options):
    model = agents.OpenAIChatCompletionsModel("scripted", client_of(server))
    return Agent(name=name, model=model, **options)


def failing(runs, **options):
    @function_tool(**options)
    def fetch(page: int = 1) -> str:
        runs.append(page)
        raise ConnectionError("down")

    return fetch


async def streamed(guard, agent, input="Go.", **options):
    stream = GuardedRunner(guard).run_streamed(agent, input, **options)
    async for _ in stream.stream_events():
        pass
    return await stream.result()


async def whole(guard, agent, input="Go.", **options):
    return await GuardedRunner(guard).run(agent, input, **options)


@pytest.fixture(params=[whole, streamed])
def run(request):
    return lambda *args, **options: asyncio.run(request.param(*args, **options))


def test_a_cycle_of_handoffs_stops_before_the_cap(run, script):
    usage = {"prompt_tokens": 300, "completion_tokens": 250}
    turns = [Turn(calls=[call(f"transfer_to_{name}")], usage=usage) for name in "ba" * 20]
    server = script(*turns)
    a, b = agent_of(server), agent_of(server, "b")
    a.handoffs, b.handoffs = [b], [agents.handoff(a)]
    result = run(Guard(max_cost=0.02, prices=PRICES), a, max_turns=40)
    assert result.stop_reason == "max_cost"
    assert result.usage.model_calls == len(server.requests) > 2
    assert result.usage.cost_usd == pytest.approx(0.0031 * len(server.requests))
    for number, request in enumerate(server.requests):
        assert 0.0031 * number + 0.0006 + request["max_tokens"] * 1e-5 <= 0.02
    assert a.model_settings.max_tokens is None and a.handoffs == [b]


def test_parallel_agents_as_tools_share_the_cap(run, script):
    inner = script(
        Turn(calls=[call("look")], usage={"prompt_tokens": 99, "completion_tokens": 250})
    )
    helper = agent_of(inner, tools=[look]).as_tool("helper", "Helps.", run_config=RunConfig())
    outer, guard = script([ASK] * 8), Guard(max_tokens=4000, breakers={"default": {"failures": 1}})
    result = run(guard, agent_of(outer, tools=[helper]))
    assert result.stop_reason == "max_tokens" and len(outer.requests) == 1
    assert 1000 < 349 * len(inner.requests) + outer.sizes[0] // 5 + 10 <= 4000
    assert guard.circuit_breakers["helper"].state == "closed"


def test_an_agent_that_a_tool_runs_is_capped_even_if_the_tool_hides_it(run, script):
    inner, outer = script(call("look")), script(call("delegate"), "Done.")

    @function_tool
    async def delegate() -> str:
        try:
            return (await Runner.run(agent_of(inner, tools=[look]), "Go.")).final_output
        except Exception:
            return "No luck."

    result = run(Guard(max_model_calls=3), agent_of(outer, tools=[delegate]))
    assert (result.stop_reason, len(outer.requests), len(inner.requests)) == (
        "max_model_calls",
        1,
        2,
    )


def test_a_plain_run_beside_a_guarded_one_is_untouched(script):
    plain, capped = script(call("look"), call("look"), "Done."), script(call("look"))

    async def both():
        return await asyncio.gather(
            whole(Guard(max_model_calls=1), agent_of(capped, tools=[look])),
            Runner.run(agent_of(plain, tools=[look]), "Go."),
        )

    guarded, bare = asyncio.run(both())
    assert (guarded.stop_reason, bare.final_output) == ("max_model_calls", "Done.")
    assert not any("max_tokens" in request for request in plain.requests)


@pytest.mark.parametrize("place", ["extra_args", "extra_body"])
def test_a_limit_among_the_extras_is_lowered_too(script, place):
    server, settings = script("Done."), ModelSettings(**{place: {"max_completion_tokens": 9000}})
    asyncio.run(whole(Guard(max_tokens=2000), agent_of(server, model_settings=settings)))
    assert server.requests[0]["max_completion_tokens"] < 2000
    assert getattr(settings, place) == {"max_completion_tokens": 9000}


@pytest.mark.parametrize("text", ["Half an ans", None])
def test_a_reply_that_the_cap_cut_short_is_no_answer(run, script, text):
    def cut():
        usage = {"prompt_tokens": 9, "completion_tokens": server.requests[0]["max_tokens"]}
        return Turn(text, finish_reason="length", usage=usage)

    server = script(cut)
    result = run(Guard(max_tokens=1000), agent_of(server))
    assert (result.stop_reason, result.output) == ("max_tokens", None)
    assert result.usage.output_tokens == server.requests[0]["max_tokens"]


def test_the_clients_retries_are_kept_and_counted(run, script):
    result = run(Guard(), agent_of(script(Fault(429, headers=NOW), "Done.")))
    assert (result.output, result.usage.model_calls, result.warnings) == ("Done.", 2, [])
    server = script(Fault(500, headers=NOW))
    with pytest.raises(openai.InternalServerError):
        run(Guard(), agent_of(server))
    assert len(server.requests) == 3


def test_the_sdks_retries_cannot_pass_a_cap(run, script):
    server, asked = script(Fault(504, headers=NOW)), []
    retry = agents.ModelRetrySettings(max_retries=50, policy=lambda c: not asked.append(c.error))
    agent = agent_of(server, model_settings=ModelSettings(max_tokens=1000, retry=retry))
    result = run(Guard(max_tokens=5400), agent)
    assert (result.stop_reason, len(server.requests), len(asked)) == ("max_tokens", 4, 2)


def test_missing_usage_is_not_free(run, script):
    server = script(Turn("Done.", usage={"prompt_tokens": 0, "completion_tokens": 0}))
    result = run(Guard(max_reply_tokens=500), agent_of(server))
    assert result.usage.output_tokens == 500 and "no usage" in result.warnings[0]


def test_a_cost_cap_needs_a_price(run, script):
    server = script("Done.")
    with pytest.raises(UsageError, match="price"):
        run(Guard(max_cost=1), agent_of(server))
    assert not server.requests


def test_max_turns_and_the_tool_call_cap(run, script):
    agent = agent_of(script([call("look")] * 2), tools=[look])
    assert run(Guard(), agent, max_turns=2).stop_reason == "max_turns"
    result = run(Guard(max_tool_calls=3), agent)
    assert (result.stop_reason, result.usage.tool_calls) == ("max_tool_calls", 3)


def test_the_time_cap_ends_a_slow_tool(run, script):
    finished = []

    @function_tool
    async def wait() -> None:
        await asyncio.sleep(30)
        finished.append(True)

    agent = agent_of(script(call("wait")), tools=[wait])
    assert run(Guard(max_seconds=0.4), agent).stop_reason == "max_seconds"
    assert not finished


def test_an_open_breaker_skips_the_tool_and_tells_the_model(run, script):
    server, runs, events = script(*[call("fetch")] * 4, "Done."), [], []
    tool = failing(runs, failure_error_function=lambda _, error: f"Mine: {error}")
    assert run(Guard(on_event=events.append), agent_of(server, tools=[tool])).ok
    assert len(runs) == 3 and server.results[:3] == ["Mine: down"] * 3
    assert "fetch is unavailable" in server.results[3]
    decisions = [event["decision"] for event in events if event["type"] == "tool_call"]
    assert decisions == ["allowed"] * 3 + ["breaker_open"]


def test_bad_arguments_do_not_count(run, script):
    guard = Guard(breakers={"fetch": {"failures": 1}})
    run(guard, agent_of(script(call("fetch", page="x"), "Done."), tools=[failing([])]))
    assert guard.circuit_breakers["fetch"].state == "closed"


def test_a_tool_that_is_meant_to_raise_still_does(run, script):
    guard, tool = (
        Guard(breakers={"fetch": {"failures": 1}}),
        failing([], failure_error_function=None),
    )
    with pytest.raises(agents.UserError):
        run(guard, agent_of(script(call("fetch")), tools=[tool]))
    assert guard.circuit_breakers["fetch"].state == "open"


@pytest.mark.parametrize(("ours", "theirs"), [(0.05, None), (None, 0.05)])
def test_a_timeout_counts(script, ours, theirs):
    @function_tool(timeout=theirs)
    async def wait() -> None:
        await asyncio.sleep(30)

    guard = Guard(tool_timeout=ours, breakers={"wait": {"failures": 1}})
    assert asyncio.run(whole(guard, agent_of(script(call("wait"), "Done."), tools=[wait]))).ok
    assert guard.circuit_breakers["wait"].state == "open"


MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("pages")
@server.tool()
def fetch(page: int) -> str:
    raise ConnectionError("down")
server.run()
"""


def test_an_mcp_tools_errors_count_but_not_bad_arguments(script):
    server = script(*[call("fetch", page="x")] * 2, *[call("fetch", page=1)] * 3, "Done.")

    async def go():
        command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
        async with MCPServerStdio(command, client_session_timeout_seconds=60) as pages:
            guard = Guard(breakers={"fetch": {"failures": 2}})
            return await whole(guard, agent_of(server, mcp_servers=[pages]))

    assert asyncio.run(go()).ok
    assert ["unavailable" in str(result) for result in server.results] == [False] * 4 + [True]


def test_feedback_goes_into_a_copy_and_the_users_options_are_kept(run, script):
    server, seen, context = script("No.", "{}"), [], object()

    class Hooks(agents.RunHooks):
        async def on_llm_start(self, wrapper, agent, *_):
            seen.append((wrapper.context, id(agent)))

    provider = agents.OpenAIProvider(openai_client=client_of(server), use_responses=False)
    config = RunConfig(model_provider=provider, model_settings=ModelSettings(temperature=0.5))
    agent, input = Agent(name="a", model="scripted"), [{"role": "user", "content": "Go."}]
    options = {"hooks": Hooks(), "context": context, "run_config": config}
    result = run(Guard(verify="is_json_object"), agent, input, **options)
    assert (result.ok, result.output, result.attempts) == (True, "{}", 2)
    question, answer, feedback = (m["content"] for m in server.requests[1]["messages"])
    assert (question, answer) == ("Go.", "No.") and "JSON" in feedback
    assert input == [{"role": "user", "content": "Go."}] and seen == [(context, id(agent))] * 2
    assert server.requests[1]["temperature"] == 0.5 and result.run_result.last_agent is agent


def test_a_session_holds_the_question_once(run, script):
    server, session = script("No.", "{}"), agents.SQLiteSession("s")
    assert run(Guard(verify="is_json_object"), agent_of(server), session=session).ok
    assert [item["role"] for item in asyncio.run(session.get_items())] == ["user", "assistant"] * 2
    assert [m["role"] for m in server.requests[1]["messages"]] == ["user", "assistant", "user"]
    session.close()


def test_an_answer_that_is_never_mended(run, script):
    result = run(Guard(verify="is_json_object", max_attempts=2), agent_of(script("No.")))
    assert (result.stop_reason, result.output, result.attempts) == ("verifier_rejected", "No.", 2)
    with pytest.raises(VerificationFailed):
        run(Guard(verify="is_json_object", max_attempts=1, strict=True), agent_of(script("No.")))


def test_a_run_that_waits_for_approval_can_be_resumed(run, script):
    runs, guard = [], Guard(verify="non_empty")
    agent = agent_of(script(call("fetch"), "Done."), tools=[failing(runs, needs_approval=True)])
    paused = run(guard, agent)
    assert (paused.stop_reason, paused.attempts, runs) == ("interrupted", 1, [])
    state = paused.run_result.to_state()
    state.approve(paused.run_result.interruptions[0])
    result = run(guard, agent, state)
    assert (result.output, result.usage.tool_calls, runs) == ("Done.", 1, [1])


def test_spans_nest(run, script):
    agent = agent_of(script(call("look"), "No.", "{}"), tools=[look])
    with recording() as spans:
        assert run(Guard(verify="is_json_object"), agent).ok
    assert tree_of(spans) == MENDED_AFTER_A_TOOL


def test_a_pause_is_no_failure_even_after_a_rejection(run, script):
    agent = agent_of(script("No.", call("fetch")), tools=[failing([], needs_approval=True)])
    with recording() as spans:
        assert run(Guard(verify="is_json_object", strict=True), agent).stop_reason == "interrupted"
    *_, attempt, root = spans.get_finished_spans()
    assert (attempt.name, root.attributes["devassist.reason"]) == ("agent_attempt", "interrupted")
    assert attempt.status.is_ok and root.status.is_ok


class ResponsesHandler(Handler):
    def do_POST(self):
        turn = self.server.next_step(self.rfile.read(int(self.headers["Content-Length"])))
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        message = {"type": "message", "id": "m", "role": "assistant", "content": content}
        usage = {"input_tokens": 1000, "output_tokens": 5, "total_tokens": 1005}
        usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        response = {"id": f"r{len(self.server.requests)}", "status": "completed", "usage": usage}
        response["output"] = [message | {"status": "completed"}]
        if not self.server.requests[-1].get("stream"):
            return self.reply(200, json.dumps(response), {})
        event = json.dumps({"type": "response.completed", "response": response})
        return self.reply(200, f"data: {event}\n\n", {"Content-Type": "text/event-stream"})


def test_responses_reserve_for_the_history_that_the_service_holds(run, script):
    server = script("No.", "{}")
    server.RequestHandlerClass = ResponsesHandler
    agent = Agent(name="a", model=agents.OpenAIResponsesModel("scripted", client_of(server)))
    guard = Guard(max_tokens=4000, verify="is_json_object")
    result = run(guard, agent, previous_response_id="r0")
    assert (result.output, result.usage.input_tokens, len(result.warnings)) == ("{}", 2000, 1)
    retry = server.requests[1]
    assert (retry["previous_response_id"], len(retry["input"])) == ("r1", 1)
    assert retry["max_output_tokens"] < 4000 - 2 * 1005


def test_a_stream_tells_its_attempts_apart(script):
    async def go():
        runner = GuardedRunner(Guard(verify="is_json_object"))
        stream = runner.run_streamed(agent_of(script("No.", "{}")), "Go.")
        return [
            (stream.attempt, event.data.delta)
            async for event in stream.stream_events()
            if event.type == "raw_response_event" and event.data.type.endswith("text.delta")
        ]

    assert asyncio.run(go()) == [(1, "No."), (2, "{}")]


@pytest.mark.parametrize("mode", ["immediate", "after_turn"])
def test_a_cancelled_stream_has_a_result(script, mode):
    server = script(call("look"))

    async def go():
        stream = GuardedRunner(Guard()).run_streamed(agent_of(server, tools=[look]), "Go.")
        async for event in stream.stream_events():
            if event.type == "raw_response_event":
                stream.cancel(mode)
        return await stream.result()

    assert (asyncio.run(go()).stop_reason, len(server.requests)) == ("cancelled", 1)


def test_without_the_extra_the_import_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", None)
    monkeypatch.delitem(sys.modules, "devassist.guard.openai_agents")
    with pytest.raises(ImportError, match=r"^.*\[openai-agents\].*$"):
        importlib.import_module("devassist.guard.openai_agents")


def test_the_example(capsys):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/guard_openai_agents.py"))
    example["server"].shutdown()
    example["server"].server_close()
    asyncio.get_event_loop().close()
    titles = [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()]
    assert titles == ["Cap", "Breaker", "Verifier"]


@pytest.mark.parametrize("status", [502, 504, 524])
def test_a_gateways_failure_keeps_its_room(run, script, status):
    server = script(Fault(status, headers=NOW))
    agent = agent_of(server, model_settings=ModelSettings(max_tokens=1000))
    assert (run(Guard(max_tokens=1500), agent).stop_reason, len(server.requests)) == (
        "max_tokens",
        1,
    )


def test_an_image_is_not_reserved_by_its_bytes(run, script):
    server, image = (
        script("Done."),
        {"type": "input_image", "image_url": "data:image/png;base64,AA"},
    )
    result = run(Guard(max_tokens=2000), agent_of(server), [{"role": "user", "content": [image]}])
    assert (result.stop_reason, server.requests) == ("max_tokens", [])


@pytest.mark.parametrize(
    "options",
    [
        {"model_settings": ModelSettings(extra_args={"service_tier": "priority"})},
        {"model_settings": ModelSettings(extra_body={"model": "unpriced"})},
        {"tools": [agents.WebSearchTool()]},
    ],
)
def test_what_changes_the_price_is_refused_under_a_cost_cap(run, script, options):
    server = script("Done.")
    with pytest.raises(UsageError, match="max_cost"):
        run(Guard(max_cost=1, prices=PRICES), agent_of(server, **options))
    assert not server.requests


def test_a_stream_outlives_a_time_out_and_can_be_cancelled_in_a_verifier(script):
    async def main():
        checking = asyncio.Event()

        async def hangs(_):
            checking.set()
            await asyncio.sleep(600)

        guard = Guard(verify=["is_json_object", hangs], strict=True)
        stream = GuardedRunner(guard).run_streamed(agent_of(script("Prose.")), "Go.")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(stream.result(), 0.01)
        await asyncio.wait_for(checking.wait(), 20)
        stream.cancel()
        return await asyncio.wait_for(stream.result(), 20)

    assert asyncio.run(main()).stop_reason == "cancelled"
