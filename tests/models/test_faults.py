"""Models and services that misbehave, through the real SDK."""

import pytest

from devassist.models import client
from support.projects import tree
from support.scripted import FINISH, FIX, GIVE_UP, Fault, Turn, call, shell

READ = call("get_file_content", file_path="stats.py")
OVERFLOW = Fault(400, "context_length_exceeded")


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(client, "sleep_before_retry", waited.append)
    return waited


def test_broken_json_and_ids_are_mended_before_they_join_the_history(project, fix):
    broken = {"id": "a", "function": {"name": "write_file", "arguments": '{"file_path": '}}
    assert fix(project, [broken, READ | {"id": "a"}, READ | {"id": ""}], GIVE_UP).exit_code == 1
    _, _, asked, *results = fix.model.requests[1]["messages"]
    assert [c["id"] for c in asked["tool_calls"]] == [r["tool_call_id"] for r in results]
    assert len({r["tool_call_id"] for r in results} - {""}) == 3
    assert asked["tool_calls"][0]["function"]["arguments"] == "{}"
    assert [r["content"].startswith("Error:") for r in results] == [True, False, False]


def test_empty_replies_are_retried_and_paid_for_then_fail(project, fix, waits):
    result = fix(project, Turn(""))
    assert (result.exit_code, result.iterations, len(fix.model.requests)) == (4, 0, 5)
    assert "empty" in result.summary and result.usage.output_tokens == 50


def test_a_reply_that_was_cut_off_is_never_run(project, fix):
    result = fix(
        project, Turn(calls=[FIX], finish_reason="length"), Turn("Done", [], "length"), GIVE_UP
    )
    assert (result.reason, result.changed, result.iterations) == ("gave_up", [], 3)
    assert "smaller edit" in fix.model.results[0]
    assert "Thinking counts" in fix.model.requests[-1]["messages"][-1]["content"]


def test_calls_run_whatever_the_finish_reason(project, fix):
    assert fix(project, Turn(calls=[FIX, FINISH], finish_reason="stop")).status == "fixed"


def test_an_overflow_starts_again_with_the_edits_in_view(project, fix):
    result = fix(project, FIX, OVERFLOW, FINISH)
    assert (result.status, result.iterations) == ("fixed", 2)
    assert {request["max_tokens"] for request in fix.model.requests} == {8192}
    _, briefing = fix.model.requests[2]["messages"]
    assert "+    return sum(values) / len(values)" in briefing["content"]
    assert "19 turns left" in briefing["content"]


def test_a_second_overflow_fails_and_nothing_is_sent_twice(project, fix):
    result = fix(project, OVERFLOW)
    assert result.exit_code == 4 and "context length" in result.summary
    assert len(fix.model.sizes) == 2 and fix.model.sizes[1] < fix.model.sizes[0]


def test_a_server_that_drops_context_is_named(project, fix):
    short = {"prompt_tokens": 4096, "completion_tokens": 1}
    floods = [shell(f"seq {n} 99999") for n in range(3)]
    assert fix(project, floods, GIVE_UP).warnings == []
    assert (
        "OLLAMA_CONTEXT_LENGTH"
        in fix(project, floods, Turn(calls=[GIVE_UP], usage=short)).warnings[0]
    )


def test_back_off_and_retry_after(project, fix, waits):
    steps = Fault(503), Fault(500), Fault(429, "rate_limit", {"Retry-After": "7"}), [FIX, FINISH]
    assert (fix(project, *steps).iterations, waits) == (1, [0.5, 1, 7])


@pytest.mark.parametrize(("seconds", "code"), [("200000", 4), ("100", 3)])
def test_a_wait_that_is_too_long_fails_at_once(project, fix, waits, seconds, code):
    result = fix(project, Fault(429, "rate_limit", {"Retry-After": seconds}), max_seconds=60)
    assert (result.exit_code, waits) == (code, [])


def test_a_dead_endpoint_is_given_up_on_after_short_waits(project, fix, script, waits):
    dead = script()
    dead.stop()
    result = fix(project, base_url=dead.url)
    assert (result.exit_code, sum(waits)) == (4, 7.5) and "cannot reach" in result.summary


def test_a_failure_in_mid_run_keeps_the_patch_and_not_the_change(project, fix):
    before = tree(project)
    result = fix(project, FIX, Fault(401, "invalid_api_key"))
    assert (result.exit_code, result.changed) == (4, ["stats.py"]) and tree(project) == before


def test_usage_past_the_budget_ends_the_requests(project, fix):
    huge = Turn(calls=[shell("true")], usage={"prompt_tokens": 90_000, "completion_tokens": 1})
    result = fix(project, READ, huge, GIVE_UP, max_tokens=50_000)
    assert (result.reason, len(fix.model.requests)) == ("max_tokens", 2)
    assert result.usage.input_tokens > 90_000
