"""The LangGraph adapter, with the real framework and ChatOpenAI on a loopback server."""

import asyncio
import contextlib
import operator
import re
import runpy
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel, FakeListChatModel, FakeListLLM
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import ToolException, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, Send, interrupt
from langsmith import tracing_context

from devassist.guard import Guard
from devassist.guard.langgraph import guard_graph, patches
from devassist.util.errors import UsageError
from support.client_server import GreedyModel
from support.scripted import Fault, ScriptedModel, Turn, call
from support.traces import MENDED_AFTER_A_TOOL, recording, tree_of

ROOT = Path(__file__).parents[3]
ASK = {"messages": [("user", "Go.")]}
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(autouse=True)
def no_langsmith():
    with tracing_context(enabled=False):
        yield


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:

        def serve(*steps, **options):
            server = ScriptedModel(*steps)
            stack.callback(server.stop)
            fixed = {"model": "scripted", "api_key": "none", "max_retries": 0}
            return server, ChatOpenAI(base_url=server.url, **fixed, **options)

        yield serve


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def run(request):
    async def read(stream):
        async for _ in stream:
            pass

    def run(graph, guard, input=ASK, config=None):
        method = getattr(guard_graph(graph, guard), request.param)
        if "invoke" in request.param:
            result = method(input, config)
            return asyncio.run(result) if request.param == "ainvoke" else result
        stream = method(input, config, stream_mode="messages")
        asyncio.run(read(stream)) if request.param == "astream" else list(stream)
        return stream.result

    return run


def node_of(model):
    def node(state):
        return {"messages": [model.invoke(state["messages"])]}

    async def async_node(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    return RunnableLambda(node, async_node)


def agent(model, *tools, checkpointer=None, **handling):
    graph = StateGraph(MessagesState).add_node("model", node_of(model))
    graph.add_node("tools", ToolNode(tools, **handling))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile(checkpointer)


def single(node, state=MessagesState, **options):
    graph = StateGraph(state).add_node("only", node, **options)
    return graph.add_edge(START, "only").compile()


def counted(error=None):
    runs = []

    @tool
    def look(depth: int = 0) -> str:
        """Look."""
        runs.append(depth)
        if error:
            raise error
        return "nothing"

    return look, runs


def spent(result):
    return result.usage.input_tokens + result.usage.output_tokens


def test_a_runaway_uses_every_token_it_is_allowed_and_no_more(serve, run):
    def greedy():
        limit = server.requests[-1]["max_completion_tokens"]
        return Turn(calls=[call("look")], usage={"prompt_tokens": 20, "completion_tokens": limit})

    server, model = serve(greedy, max_tokens=2000)
    look, _ = counted()
    result = run(agent(model.bind_tools([look]), look), Guard(max_tokens=6500))
    limits = [request["max_completion_tokens"] for request in server.requests]
    assert result.stop_reason == "max_tokens"
    assert limits[:2] == [2000, 2000] and limits[2] < 2000
    assert spent(result) == sum(limits) + 20 * len(limits) <= 6500
    assert model.max_tokens == 2000


@pytest.mark.parametrize(
    "own, bound",
    [
        ({}, {}),
        ({}, {"max_tokens": None}),
        ({"max_tokens": 9000}, {"max_completion_tokens": 7000}),
        ({"max_tokens": 100}, {"max_tokens": 7000}),
        ({"extra_body": {"max_tokens": 9000}}, {}),
    ],
)
def test_the_limit_is_lowered_wherever_it_was_set(serve, own, bound):
    server, model = serve("Hi.", **own)
    guard_graph(agent(model.bind(**bound)), Guard(max_reply_tokens=300)).invoke(ASK)
    assert {v for k, v in server.requests[0].items() if k.startswith("max_")} == {300}


def test_anthropic_gets_the_limit_and_a_refused_call_is_free(serve):
    server, _ = serve(Fault(400))
    model = ChatAnthropic(model="claude-sonnet-5-5", base_url=server.url, api_key="none")
    events = []
    with pytest.raises(Exception, match="400"):
        guard_graph(agent(model), Guard(max_cost=0.01, on_event=events.append)).invoke(ASK)
    assert 900 < server.requests[0]["max_tokens"] < 1000
    assert "warning" not in {event["type"] for event in events}


def test_parallel_subgraphs_share_the_cap(serve, run):
    server, model = serve(
        Turn("Hi.", usage={"prompt_tokens": 10, "completion_tokens": 300}), max_tokens=300
    )
    graph = StateGraph(MessagesState).add_node("branch", agent(model))
    graph.add_conditional_edges(START, lambda state: [Send("branch", state)] * 50)
    result = run(graph.compile(), Guard(max_tokens=2000))
    assert result.stop_reason == "max_tokens" and len(server.requests) == 6


def test_a_node_that_streams_with_its_own_callbacks_is_metered(serve):
    server, model = serve("Hi.")

    async def async_node(state):
        return {"messages": [c async for c in model.astream("Go.", {"callbacks": []})][:1]}

    guard = Guard(max_reply_tokens=300)
    node = single(lambda _: {"messages": list(model.stream("Go.", {"callbacks": []}))[:1]})
    results = [
        guard_graph(node, guard).invoke(ASK),
        asyncio.run(guard_graph(single(async_node), guard).ainvoke(ASK)),
    ]
    assert [result.usage.output_tokens for result in results] == [10, 10]
    model.invoke("Outside any guard.")
    assert [r.get("max_completion_tokens") for r in server.requests] == [300, 300, None]


def test_retries_and_fallbacks_count_and_end_at_the_cap(serve, run):
    server, model = serve(Fault(500))
    policy = RetryPolicy(max_attempts=50, initial_interval=0, jitter=False, retry_on=Exception)
    graph = single(node_of(model.with_fallbacks([model])), retry_policy=policy)
    assert run(graph, Guard(max_model_calls=3)).stop_reason == "max_model_calls"
    assert len(server.requests) == 3


@pytest.fixture(params=[ChatOpenAI, ChatAnthropic])
def retrying(request):
    server = GreedyModel()
    server.repeats_usage = True
    options = {"api_key": "none", "max_tokens": 300, "max_retries": 2}
    yield server, request.param(model="m", base_url=server.url, **options)
    server.stop()


@pytest.mark.parametrize("fault", ["hang", 502, 504, 524])
@pytest.mark.slow
def test_the_sdks_retry_does_not_get_the_room_of_a_time_out(retrying, run, fault):
    server, model = retrying
    server.faults = [fault]
    model = model.bind(timeout=0.3) if fault == "hang" else model
    result = run(agent(model), Guard(max_tokens=600))
    assert (result.stop_reason, len(server.requests)) == ("max_tokens", 1)


def test_the_sdks_retries_are_kept_and_counted(retrying, run):
    server, model = retrying
    server.faults = [500, 503]
    result = run(agent(model), Guard(max_tokens=600))
    assert (result.ok, result.usage.model_calls, spent(result)) == (True, 3, sum(server.billed))
    server.faults = [500] * 4
    with pytest.raises(Exception, match="500"):
        run(agent(model), Guard())
    assert len(server.requests) == 6
    assert model.invoke("Outside any guard, it retries by itself.").text


def test_a_node_that_streams_is_retried_too(retrying):
    server, model = retrying

    async def async_node(state):
        return {"messages": [c async for c in model.astream("Go.")][:1]}

    node = RunnableLambda(lambda _: {"messages": list(model.stream("Go."))[:1]}, async_node)
    guarded = guard_graph(single(node), Guard())
    server.faults = [500, None, 500]
    results = [guarded.invoke(ASK), asyncio.run(guarded.ainvoke(ASK))]
    assert [(result.ok, result.usage.model_calls) for result in results] == [(True, 2)] * 2


def test_spans_nest(serve, run):
    (_, model), (look, _) = serve(call("look"), "Prose.", "{}"), counted()
    with recording() as spans:
        assert run(agent(model, look), Guard(verify="is_json_object")).ok
    assert tree_of(spans) == MENDED_AFTER_A_TOOL


def test_a_node_that_swallows_every_refusal_is_stopped(serve):
    server, model = serve("Hi.")

    def stubborn(state):
        while True:
            with contextlib.suppress(Exception):
                model.invoke("Go.")

    result = guard_graph(single(stubborn), Guard(max_model_calls=2)).invoke(ASK)
    assert (result.stop_reason, len(server.requests)) == ("max_model_calls", 2)


def test_the_tool_cap_is_not_turned_into_a_message(serve, run):
    (server, model), (look, runs) = serve(call("look")), counted()
    result = run(agent(model, look, handle_tool_errors=True), Guard(max_tool_calls=2))
    assert (result.stop_reason, len(runs), len(server.requests)) == ("max_tool_calls", 2, 3)


@pytest.mark.parametrize("error", [OSError("down"), ToolException("down")])
def test_handled_failures_open_the_breaker(serve, run, error):
    (server, model), (look, runs) = serve(*[call("look")] * 4, "Sorry."), counted(error)
    look.handle_tool_error = True
    assert run(agent(model, look, handle_tool_errors=True), Guard()).ok
    assert len(runs) == 3 and "down" in server.results[0] and "keeps failing" in server.results[3]


def test_an_open_breaker_ends_a_graph_that_handles_no_errors(serve):
    (_, model), (look, runs) = serve(call("look")), counted(OSError())
    guarded = guard_graph(agent(model, look), Guard(breakers={"look": {"failures": 1}}))
    with pytest.raises(OSError):
        guarded.invoke(ASK)
    assert (guarded.invoke(ASK).stop_reason, len(runs)) == ("breaker_open", 1)


def test_bad_arguments_are_not_the_tools_failure(serve):
    (_, model), (look, runs) = serve(call("look", depth="x"), call("look"), "Done."), counted()
    guard = Guard(breakers={"look": {"failures": 1}})
    assert guard_graph(agent(model, look), guard).invoke(ASK).ok and runs == [0]


def test_feedback_goes_into_a_copy(serve, run):
    server, model = serve("Prose.", "{}")
    input = {"messages": [HumanMessage("Go.")]}
    result = run(agent(model), Guard(verify="is_json_object"), input)
    asked, rejected, feedback = (m["content"] for m in server.requests[1]["messages"])
    assert (asked, rejected) == ("Go.", "Prose.") and "JSON" in feedback
    assert result.ok and result.output["messages"][-1].text == "{}"
    assert input == {"messages": [HumanMessage("Go.")]}


def test_an_interrupt_is_not_judged_and_its_thread_is_mended(serve, run):
    @tool
    def approve() -> str:
        """Ask a person."""
        return interrupt("May I?")

    server, model = serve(call("approve"), "Prose.", "{}")
    graph = agent(model, approve, checkpointer=InMemorySaver())
    guard = Guard(verify="is_json_object", strict=True, breakers={"approve": {"failures": 1}})
    paused = run(graph, guard, ASK, THREAD)
    assert (paused.stop_reason, paused.verifiers) == ("interrupted", [])
    assert run(graph, guard, Command(resume="Yes."), THREAD).ok
    roles = [message["role"] for message in server.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


class Notes(TypedDict):
    notes: Annotated[list, operator.add]


def test_graphs_with_no_messages():
    class Hinted(Notes):
        retry_feedback: str

    def node(state):
        return {"notes": ["good" if state.get("retry_feedback") or state["notes"] else "bad"]}

    guard, input = Guard(verify="matches_regex:good"), {"notes": []}
    result = guard_graph(single(node, Notes), guard).invoke(input)
    assert (result.stop_reason, result.attempts) == ("verifier_rejected", 1)
    assert "feedback=" in result.warnings[0]
    assert guard_graph(single(node, Hinted), guard).invoke(input).attempts == 2

    def note(copy, text):
        copy["notes"].append("again")
        return copy

    result = guard_graph(single(node, Notes), guard, feedback=note).invoke(input)
    assert result.output == {"notes": ["again", "good"]} and input == {"notes": []}


def test_the_users_config_and_callbacks_are_kept(run):
    class Listener(BaseCallbackHandler):
        def on_chain_start(self, *_, name=None, tags=(), **__):
            seen.append((name, "mine" in tags))

    seen, listeners = [], [Listener()]
    graph = StateGraph(Notes).add_node("spin", lambda _: {})
    graph = graph.add_edge(START, "spin").add_edge("spin", "spin").compile()
    config = {"callbacks": listeners, "tags": ["mine"], "recursion_limit": 5}
    assert run(graph, Guard(), {"notes": []}, config).stop_reason == "recursion_limit"
    assert seen.count(("spin", True)) == 5 and len(listeners) == 1


def test_a_static_interrupt_and_private_state(run):
    class Private(Notes):
        secret: str

    builder = StateGraph(Private, output_schema=Notes)
    builder.add_node("only", lambda _: {"notes": ["a"], "secret": "b"}).add_edge(START, "only")
    graph = builder.compile(InMemorySaver(), interrupt_before=["only"])
    assert run(graph, Guard(), {"notes": []}, THREAD).stop_reason == "interrupted"
    assert run(graph, Guard(), None, THREAD).output == {"notes": ["a"]}


def test_a_slow_tool_times_out_and_is_traced(serve, run):
    @tool
    def slow() -> str:
        """Wait."""
        time.sleep(0.15)
        return "late"

    (server, model), events = serve(call("slow"), "Done."), []
    guard = Guard(tool_timeout=0.02, on_event=events.append)
    assert run(agent(model, slow, handle_tool_errors=True), guard).ok
    assert "TimeoutError" in server.results[0]
    calls = [(e["type"], e.get("is_error")) for e in events if e["type"].endswith("_call")]
    assert calls == [("model_call", None), ("tool_call", True), ("model_call", None)]


def test_the_default_recursion_limit():
    graph = single(lambda state, config: {"notes": [config["recursion_limit"]]}, Notes)
    result = guard_graph(graph, Guard(max_tool_calls=5)).invoke({"notes": []})
    assert result.output == {"notes": [1000]}


def test_the_time_cap_does_not_wait_for_the_model(serve, run):
    answered = []

    def late():
        server.stopped.wait(60)
        answered.append(True)
        return "Late."

    server, model = serve(late)
    assert run(agent(model), Guard(max_seconds=0.3)).stop_reason == "max_seconds"
    assert not answered


def test_a_model_whose_limit_cannot_be_lowered():
    def result_of(model):
        graph = single(lambda _: {"messages": [model.invoke("Go.")]})
        return guard_graph(graph, Guard(max_tokens=1000)).invoke(ASK)

    def fake(largest):
        return FakeListChatModel(responses=["Hi."], profile={"max_output_tokens": largest})

    assert result_of(fake(500)).usage.output_tokens == 500
    assert result_of(fake(5000)).stop_reason == "max_tokens"
    with pytest.raises(UsageError, match="nothing bounds"):
        result_of(FakeListChatModel(responses=["Hi."]))
    with pytest.raises(UsageError, match="cannot bound"):
        result_of(FakeListLLM(responses=["Hi."]))


def test_a_stream_tells_its_attempts_apart(serve):
    _, model = serve("Prose.", "{}")
    stream = guard_graph(agent(model), Guard(verify="is_json_object")).stream(ASK)
    with pytest.raises(UsageError, match="to its end"):
        _ = stream.result
    seen = [(stream.attempt, chunk["model"]["messages"][0].text) for chunk in stream]
    assert seen == [(1, "Prose."), (2, "{}")]


def test_the_example_and_the_manual(capsys):
    runpy.run_path(str(ROOT / "examples/guard_langgraph.py"), run_name="__main__")
    exec(re.search("```python\n(.*?)```", (ROOT / "docs/langgraph.md").read_text(), re.S)[1], {})
    words = [line.split(":")[0] for line in capsys.readouterr().out.splitlines()]
    assert words == ["runaway", "breaker", "mended", '{"sky"']


def test_without_the_extra():
    code = "import sys; sys.modules['langgraph'] = None; import devassist.guard.langgraph"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert re.fullmatch(r"ImportError: .*\.\[langgraph\]'", error.splitlines()[-1])


def test_the_sdks_retries_count_as_model_calls(retrying):
    server, model = retrying
    server.faults = [500] * 3
    result = guard_graph(agent(model), Guard(max_model_calls=1)).invoke(ASK)
    assert (result.stop_reason, len(server.requests)) == ("max_model_calls", 1)


def test_a_reply_that_a_cap_cut_names_the_cap(retrying, run):
    result = run(single(node_of(retrying[1].bind(max_tokens=900))), Guard(max_tokens=600))
    assert (result.stop_reason, result.usage.model_calls) == ("max_tokens", 1)


@pytest.mark.parametrize(
    "options",
    [
        {"service_tier": "priority"},
        {"extra_body": {"service_tier": "priority"}},
        {"extra_body": {"model": "unpriced"}},
    ],
)
def test_what_changes_the_price_is_refused_under_a_cost_cap(serve, options):
    server, model = serve("Done.", **options)
    guard = Guard(max_cost=1, prices={"scripted": {"input": 1, "output": 1}})
    with pytest.raises(UsageError, match="max_cost"):
        guard_graph(agent(model), guard).invoke(ASK)
    assert not server.requests


def test_a_batch_inside_a_stream_does_not_wait_for_it(retrying):
    server, model = retrying

    def node(state):
        for _ in model.stream("a"):
            model.batch(["x", "y"])

    result = guard_graph(single(node), Guard(max_tokens=700, max_seconds=20)).invoke(ASK)
    assert (result.stop_reason, len(server.requests)) == ("max_tokens", 1)


def test_a_cache_hit_is_not_booked(retrying):
    server, model = retrying
    model.cache = InMemoryCache()
    graph = single(lambda _: {"messages": [model.invoke("same").text for _ in range(4)]})
    result = guard_graph(graph, Guard(max_tokens=1000)).invoke(ASK)
    assert (result.ok, result.usage.model_calls, spent(result)) == (True, 1, sum(server.billed))


def test_feedback_does_not_reach_the_next_turn(run):
    class Hinted(MessagesState):
        retry_feedback: str

    def node(state):
        return {"messages": [("ai", "good" if state.get("retry_feedback") else "bad")]}

    graph = StateGraph(Hinted).add_node(node).add_edge(START, "node").compile(InMemorySaver())
    guard = Guard(verify="matches_regex:good")
    assert [run(graph, guard, ASK, THREAD).attempts for _ in range(2)] == [2, 2]


def test_an_input_may_hold_itself():
    notes = []
    notes.append({"parent": notes})
    result = guard_graph(single(lambda _: {}, Notes), Guard()).invoke({"notes": notes})
    assert result.ok and result.output["notes"][0] is not notes[0]


def test_a_missing_method_is_not_skipped(monkeypatch):
    monkeypatch.delattr(BaseChatModel, "_convert_cached_generations")
    with pytest.raises(ImportError, match=r"has no BaseChatModel\._convert_cached_generations"):
        patches.install()


def test_a_refusal_is_not_logged_as_a_callbacks_error(caplog):
    builder = StateGraph(MessagesState)
    builder.add_node("ask", lambda _: FakeListLLM(responses=["No."]).invoke("Go."))
    builder.add_edge(START, "ask")
    with pytest.raises(UsageError, match="cannot bound"):
        guard_graph(builder.compile(), Guard()).invoke(ASK)
    assert caplog.text == ""
