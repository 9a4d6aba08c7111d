"""What is exported for a stream of events."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from tracing.collector import outline
from tracing.runs import BEGAN, END, START, WHOLE_RUN, event, model, play, timed, tool, verdict

from devassist.events.types import ModelStarted
from devassist.telemetry.setup import telemetry
from devassist.telemetry.spans import SpanTree

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
TREE = [
    "agent_run",
    "  agent_attempt !",
    "    verifier_run tests !",
    "  agent_attempt !",
    "    llm_call planner !",
    "  agent_attempt",
    "    llm_call planner",
    "    tool_call delegate",
    "      llm_call worker",
    "      tool_call search_code",
    "      llm_call worker",
    "    tool_call unknown !",
    "    verifier_run tests",
    "    verifier_run model_critic",
    "      llm_call critic",
]


def seconds_of(span):
    return span.start / 1e6 - BEGAN, span.end / 1e6 - BEGAN


def test_the_tree_and_its_attributes(collector):
    assert play(WHOLE_RUN) == []
    assert outline(collector.spans) == TREE
    [run], (failed, planner, *_) = collector.named("agent_run"), collector.named("llm_call")
    assert seconds_of(run) == (0, len(WHOLE_RUN) - 1)
    assert run.attributes["gen_ai.operation.name"] == "invoke_agent"
    assert run.resource["service.name"] == "devassist"
    assert collector.named("agent_attempt")[0].attributes["devassist.known_fix"] == "r0"
    assert failed.attributes["gen_ai.request.model"] == "tiny:1b"
    assert (failed.attributes["error.type"], failed.events[0][0]) == ("overflow", "model_retry")
    assert planner.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": "r1",
        "gen_ai.provider.name": "gcp.gemini",
        "gen_ai.request.model": "small",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
        "gen_ai.usage.cache_read.input_tokens": 60,
        "gen_ai.usage.cache_write.input_tokens": 0,
        "devassist.role": "planner",
        "devassist.cut_off": False,
        "devassist.cost_usd": 0.25,
    }


def test_metrics_count_every_run_even_one_not_sampled(collector, variables):
    variables(OTEL_TRACES_SAMPLER="always_off")
    play(WHOLE_RUN)
    assert collector.spans == []
    for name in ("devassist.tokens", "gen_ai.client.token.usage"):
        assert collector.totals(name, "gen_ai.token.type") == {"input": 400, "output": 40}
    for name in ("devassist.cost", "devassist.model.cost"):
        by_role = collector.totals(name, "devassist.role")
        assert by_role == {"planner": 0.25, "worker": 0.25, "critic": 0.25}
    calls = collector.totals("devassist.tool.calls", "devassist.tool.decision")
    assert calls == {"allowed": 2, "unknown": 1}
    verdicts = collector.totals("devassist.verifier.attempts", "devassist.verifier.passed")
    assert verdicts == {True: 2, False: 1}
    durations = collector.totals("gen_ai.execute_tool.duration", "gen_ai.tool.name")
    assert durations == {"delegate": 7, "search_code": 1, "unknown": 1}


@pytest.mark.parametrize("value", ["", "false", "NO_CONTENT", "EVENT_ONLY", "perhaps"])
def test_content_is_left_out(collector, variables, value):
    variables(**{CAPTURE: value})
    assert len(play(WHOLE_RUN)) == (value == "perhaps")
    assert collector.paths == ["/v1/metrics", "/v1/traces"]
    assert b"SECRET" not in collector.everything


@pytest.mark.parametrize("value", ["true", "SPAN_ONLY"])
def test_content_on_request(collector, variables, value):
    variables(**{CAPTURE: value})
    play(WHOLE_RUN)
    texts = re.findall(r"SECRET \w+", str(WHOLE_RUN))
    unsent = {text for text in texts if text.encode() not in collector.everything}
    assert unsent == {"SECRET raw", "SECRET state"}
    [message] = json.loads(collector.named("llm_call")[1].attributes["gen_ai.output.messages"])
    assert [part["type"] for part in message["parts"]] == ["text", "tool_call"]


def test_a_huge_or_undecodable_text_does_not_lose_the_batch(collector, variables):
    variables(**{CAPTURE: "true"})
    assert play([START, event("tool_call", name="a\udcff", result="\udcff" * 10**6), END]) == []
    assert len(collector.named("tool_call")[0].attributes["gen_ai.tool.call.result"]) < 17_000


def test_a_run_that_breaks_off_ends_its_spans(collector):
    with pytest.raises(ZeroDivisionError), telemetry(print) as listener:
        for each in timed([START, tool("delegate")[0], model("worker")[0]]):
            listener(each)
        raise ZeroDivisionError
    assert outline(collector.spans) == [
        "agent_run !",
        "  agent_attempt !",
        "    tool_call delegate !",
        "      llm_call worker !",
    ]
    assert {span.attributes["error.type"] for span in collector.spans} == {"broke_off"}


def test_a_check_cut_short_ends_with_its_attempt(collector):
    play([START, event("verifier_started", name="tests"), verdict("not_fixed"), *model(), END])
    assert seconds_of(collector.named("verifier_run")[0]) == (1, 2)


def test_overlapping_calls_pair_by_id_and_stay_siblings(collector):
    play(
        [
            event("run_started", run="r1", model="gpt"),
            *(event("model_started", id=each, model="gpt") for each in "ab"),
            *(event("tool_started", id=each, name="delegate") for each in "ab"),
            event("model_call", id="a", model="gpt-2026"),
            event("tool_call", id="a", name="delegate"),
            event("model_failed", id="b", model="gpt", cause=""),
            event("tool_call", id="b", name="delegate"),
            event("tool_call", name="unannounced", seconds=0.5),
            END,
        ]
    )
    [attempt] = collector.named("agent_attempt")
    steps = collector.named("llm_call") + collector.named("tool_call")
    assert [seconds_of(step) for step in steps] == [(1, 5), (2, 7), (3, 6), (4, 8), (8.5, 9)]
    assert {step.parent for step in steps} == {attempt.id}


def test_steps_keep_their_order_when_the_clock_stands_still_or_goes_back(collector):
    events = [START, *tool("first"), *tool("second"), END]
    times = [BEGAN, BEGAN, BEGAN, BEGAN, BEGAN - 60, BEGAN - 60]
    play([each | {"time": time} for each, time in zip(events, times, strict=True)])
    [run], [first, second] = collector.named("agent_run"), collector.named("tool_call")
    assert run.start < first.start < first.end < second.start < second.end < run.end


def test_an_event_that_cannot_be_traced_costs_one_warning_and_no_more(collector):
    warnings, (start, *rest) = [], timed([START, *tool("finish"), END])
    with telemetry(warnings.append) as listener:
        for each in [start, *[ModelStarted(model=7, time=BEGAN)] * 2, *rest]:
            listener(each)
    assert len(warnings) == 1 and "ModelStarted" in warnings[0]
    assert outline(collector.spans) == ["agent_run", "  agent_attempt", "    tool_call finish"]


def test_runs_in_threads_keep_apart(collector):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, [WHOLE_RUN] * 4)) == [[]] * 4
    spans = collector.spans
    traces = {span.trace for span in spans}
    assert [outline([s for s in spans if s.trace == trace]) for trace in traces] == [TREE] * 4
    assert len({span.resource["service.instance.id"] for span in spans}) == 4
    assert collector.totals("devassist.runs", "devassist.status") == {"fixed": 4}


def test_an_applications_provider_and_one_segment_after_another():
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tree = SpanTree(provider)
    with provider.get_tracer("app").start_as_current_span("request") as request:
        for each in timed([START, *model(), END, START | {"type": "run_resumed"}, *model(), END]):
            tree(each)
    runs = [span for span in exporter.get_finished_spans() if span.name == "agent_run"]
    assert [run.parent for run in runs] == [request.get_span_context()] * 2
    assert [run.attributes["devassist.resumed"] for run in runs] == [False, True]
