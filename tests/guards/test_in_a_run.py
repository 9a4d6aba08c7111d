"""Caps, scopes, verifiers, the ladder and the policy, in whole runs."""

import json
import os

import pytest

import devassist
from devassist import ToolCall, ToolError, UsageError, tool
from devassist.events import Events
from devassist.guard import VerificationFailed
from devassist.models.choice import choose_rungs
from devassist.models.keys import Keys
from devassist.plugin_host import PluginHost
from devassist.settings.schema import Settings
from devassist.settings.sources import load_settings
from devassist.tools.run_context import RunContext
from devassist.tools.toolbox import Toolbox
from devassist.workbench import Workbench
from support.projects import BUGGY, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, Fault, call, shell, write

PRICES = {"chat:scripted": {"input": 10, "output": 20}}


def test_cost_is_counted_and_the_reply_is_lowered_to_fit(project, fix):
    result = fix(project, [FIX, FINISH], prices=PRICES, max_cost=0.1)
    assert result.usage.cost_usd == pytest.approx((result.usage.input_tokens * 10 + 200) / 1e6)
    assert 256 <= fix.model.requests[0]["max_tokens"] < 5000


def test_the_time_cap_keeps_room_for_the_final_check(project, fix):
    result = fix(project, FIX, lambda: fix.model.stopped.wait(200) and "", max_seconds=30)
    assert (result.status, result.applied) == ("fixed", True)


def test_the_time_cap_cuts_the_tests_too(project, fix):
    result = fix(project, GIVE_UP, test="sleep 500", max_seconds=3)
    assert (result.status, result.reason, fix.model.requests) == ("limit", "max_seconds", [])


def test_an_edit_and_its_undoing_are_a_loop(project, fix):
    steps = [write("stats.py", BUGGY + "A = 1\n"), write("stats.py", BUGGY)] * 10
    result = fix(project, *steps, test="false")
    assert (result.reason, result.iterations) == ("loop_detected", 7)


@pytest.mark.parametrize("options", [{"deny": "write"}, {"allow": "read, Execute"}])
def test_with_no_write_tool_a_command_changes_nothing_either(project, fix, options):
    before = tree(project)
    result = fix(project, [shell("sed -i 's/ + 1//' stats.py"), FINISH], GIVE_UP, **options)
    assert (result.status, result.changed) == ("not_fixed", []) and tree(project) == before


def test_allow_and_deny_by_name(project, fix):
    fix(project, GIVE_UP, allow=["read", "edit_file"], deny="search_code")
    offered = {each["function"]["name"] for each in fix.model.requests[0]["tools"]}
    assert offered == {"get_files_info", "get_file_content", "edit_file", "finish", "give_up"}
    assert "did you mean write" in fix(project, GIVE_UP, deny="wrte").summary


def calls_to(function, project, count, **options):
    settings, events = Settings(**options), Events()
    context = RunContext(Workbench(project, project, settings, {}, (), events), events)
    toolbox = Toolbox({function.name: function}, "fix", settings)
    return [toolbox.call(ToolCall("", function.name, "{}"), context).text for _ in range(count)]


@pytest.mark.parametrize(
    ("error", "safe", "breakers", "reached"),
    [
        (OSError, False, {}, 3),
        (TimeoutError, False, {}, 3),
        (ToolError, True, {}, 6),
        (OSError, True, {}, 9),
        (OSError, True, {"default": {"failures": 5, "retries": 1}, "flaky": {"failures": 2}}, 4),
    ],
)
def test_what_trips_a_tools_breaker(project, error, safe, breakers, reached):
    calls = []

    @tool(scope="read", safe_to_repeat=safe)
    def flaky(ctx):
        calls.append(ctx)
        raise error("down")

    assert all(text.startswith("Error:") for text in calls_to(flaky, project, 6, breakers=breakers))
    assert len(calls) == reached


def test_a_rejected_answer_is_mended_and_reported(project, script):
    model = script("It is a mean.", '{"kind": "mean"}')
    result = devassist.ask(
        project, "what?", verify=["is_json_object", "matches_regex:m:?e"], **model.options
    )
    assert (result.status, json.loads(result.summary)) == ("done", {"kind": "mean"})
    assert [(v.name, v.passed) for v in result.verifiers] == [
        ("is_json_object", True),
        ("matches_regex", True),
    ]
    assert "one JSON object" in model.requests[1]["messages"][-1]["content"]


def test_a_verifier_that_is_never_met_fails_or_raises(project, script):
    options = script([FIX, FINISH]).options | {"verify": "matches_regex:^ticket"}
    result = devassist.run(project, "a task", **options)
    assert (result.exit_code, result.applied, result.iterations) == (1, False, 3)
    assert [(v.name, v.passed) for v in result.verifiers] == [
        ("tests", True),
        ("matches_regex", False),
    ]
    with pytest.raises(VerificationFailed) as raised:
        devassist.run(project, "a task", strict=True, **options)
    assert raised.value.result.status == "not_fixed"


@pytest.mark.parametrize("spec", ["absent", "matches_regex:(", "matches_regex"])
def test_a_bad_verifier_is_a_usage_error(project, fix, spec):
    assert fix(project, GIVE_UP, verify=spec).exit_code == 2


WRONG = write("stats.py", BUGGY + "WRONG = 1\n")
SETBACKS = {
    "gave up": [[WRONG, GIVE_UP]],
    "was rejected 3 times": [[WRONG, FINISH]] * 3,
    "kept repeating itself": [WRONG] * 4,
    "used its share of the turns": [[WRONG, shell(f"echo {n}")] for n in range(10)],
}


@pytest.mark.parametrize("setback", SETBACKS)
def test_the_next_rung_starts_clean_and_is_told_what_was_tried(project, fix, setback):
    steps = SETBACKS[setback]
    repair = call("edit_file", file_path="stats.py", old=" + 1", new="")
    result = fix(project, *steps, [repair, FINISH], model="chat:small, chat:large")
    assert (result.status, result.model, result.iterations) == (
        "fixed",
        "chat:large",
        len(steps) + 1,
    )
    _, briefing = fix.model.requests[-1]["messages"]
    assert f"chat:small {setback}" in briefing["content"] and "+WRONG" in briefing["content"]
    assert "WRONG" not in result.patch


def test_a_rung_that_is_down_or_too_dear_is_passed(project, fix):
    prices = {"a": {"input": 1, "output": 1}, "b": {"input": 9000, "output": 1}}
    options = {
        "model": "chat:a,chat:b,chat:c",
        "prices": prices | {"c": prices["a"]},
        "max_cost": 1,
    }
    assert fix(project, Fault(404, "model_not_found"), [FIX, FINISH], **options).status == "fixed"
    assert [request["model"] for request in fix.model.requests] == ["a", "c"]


def test_the_turns_cover_the_whole_ladder(project, fix):
    counter = iter(range(99))
    result = fix(project, lambda: shell(f"echo {next(counter)}"), model="chat:a,chat:b,chat:c")
    models = [request["model"] for request in fix.model.requests]
    assert (result.reason, models) == ("max_iterations", ["a"] * 6 + ["b"] * 7 + ["c"] * 7)


def test_ask_passes_over_an_offline_rung(project, script):
    options = script("An answer.").options | {"model": "offline,chat:a"}
    assert devassist.ask(project, "what?", **options).model == "chat:a"


def rungs_for(project, **options):
    """No request is made."""
    providers, settings = (
        PluginHost(print).providers,
        load_settings(options, project, project, print),
    )
    return choose_rungs(settings, providers, Keys(providers), "fix", None)


def test_one_key_is_all_the_set_up(project, monkeypatch):
    monkeypatch.chdir(lay_out(project, {".env": "OPENAI_API_KEY=sk-the-apps-own\n"}))
    assert rungs_for(project)[0].spec == "offline"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-exported")
    assert rungs_for(project)[0].spec.startswith("anthropic:claude")
    lay_out(project, {".env": "OPENAI_API_KEY=sk-ours\nDEVASSIST_MODEL=openai\n"})
    assert rungs_for(project)[0].model.endpoint.key == "sk-ours"


@pytest.mark.parametrize("vendor", ["gemini", "openai", "anthropic"])
def test_each_default_model_has_a_price(project, monkeypatch, vendor):
    monkeypatch.setenv(f"{vendor.upper()}_API_KEY", "sk-unused")
    assert rungs_for(project, model=vendor, max_cost=1)[0].price


def test_a_vendors_key_never_goes_to_a_chat_server(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-vendor")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
    chat, vendor = rungs_for(project, model="chat:a,openai", base_url="http://127.0.0.1:1/v1")
    assert (chat.model.endpoint.key, vendor.model.endpoint.url) == (
        None,
        os.environ["OPENAI_BASE_URL"],
    )


def test_a_policy_gives_defaults_ceilings_and_denials(project, monkeypatch, tmp_path):
    text = "\ufeffmax-cost: 2\r\nMax_Tokens: 900\r\ndeny: execute\r\ntest: make\r\n"
    monkeypatch.setenv("DEVASSIST_POLICY", str(lay_out(tmp_path, {"p.YML": text}) / "p.YML"))
    warnings = []
    settings = load_settings(
        {"max_cost": 9, "max_tokens": 5, "deny": "write"}, project, project, warnings.append
    )
    assert (settings.max_cost, settings.max_tokens, settings.test) == (2, 5, "make")
    assert settings.deny == ("execute", "write")
    assert warnings == ["--max-cost is lowered to 2, the policy's ceiling."]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "No such file"),
        ("max_cots = 1", "did you mean max_cost"),
        ("[prices.m]\ninput = 1", "needs output"),
        ("[prices.m]\ninput = -1\noutput = 1", "prices.m.input must be"),
        ("[breakers.default]\nfailure = 1", "did you mean failures"),
    ],
)
def test_a_bad_policy_is_named(project, monkeypatch, tmp_path, text, said):
    lay_out(tmp_path, {"policy.toml": text} if text else {})
    monkeypatch.setenv("DEVASSIST_POLICY", str(tmp_path / "policy.toml"))
    with pytest.raises(UsageError, match=f"policy.toml.*{said}"):
        load_settings({}, project, project, print)
