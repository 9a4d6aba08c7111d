"""Caps, scopes, verifiers, the ladder and the policy, in whole runs."""

import json
import os

import pytest

import devassist
from devassist import ToolCall, ToolError, UsageError, tool
from devassist.environment.run_environment import RunEnvironment
from devassist.events.bus import Events
from devassist.guard import VerificationFailed
from devassist.models.keys import Keys
from devassist.models.selection import choose_models
from devassist.plugins.manager import PluginManager
from devassist.settings.schema import Settings
from devassist.settings.sources import load_settings
from devassist.tools.run_context import RunContext
from devassist.tools.toolbox import Toolbox
from support.projects import BUGGY, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, Fault, call, shell, write

PRICES = {"chat:scripted": {"input": 10, "output": 20}}


def test_cost_is_counted_and_the_reply_is_lowered_to_fit(project, fix):
    result = fix(project, [FIX, FINISH], prices=PRICES, max_cost=0.1)
    assert result.usage.cost_usd == pytest.approx((result.usage.input_tokens * 10 + 200) / 1e6)
    assert 256 <= fix.model.requests[0]["max_tokens"] < 5000


def test_the_time_cap_keeps_room_for_the_final_check(project, fix):
    result = fix(
        project,
        FIX,
        lambda: fix.model.stopped.wait(200) and "",
        max_seconds=25,
        verify="matches_regex:.*",
    )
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
    assert offered == {
        "get_files_info",
        "get_file_content",
        "edit_file",
        "delegate",
        "finish",
        "give_up",
    }
    assert "did you mean write" in fix(project, GIVE_UP, deny="wrte").summary


def calls_to(function, project, count, **options):
    settings, events = Settings(**options), Events()
    context = RunContext(RunEnvironment(project, project, settings, {}, (), events), events)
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


def test_a_rung_that_hangs_leaves_time_for_the_next(project, fix):
    steps = lambda: fix.model.stopped.wait(200) and "", [FIX, FINISH]
    result = fix(project, *steps, model="chat:a,chat:b", max_seconds=40)
    assert (result.status, result.model) == (
        "fixed",
        "chat:b",
    ) and "may be billed" in result.warnings[0]


def test_a_useful_patch_outlives_a_rung_that_spoils_it_and_fails(project, fix):
    lay_out(project, {"test_old.py": "def test_old(): assert 0"})
    steps = [FIX, GIVE_UP], write("stats.py", "broken("), Fault(401)
    result = fix(project, *steps, model="chat:a,chat:b")
    assert (result.exit_code, result.tests.fixed) == (4, ["test_stats.py::test_mean"])
    assert "broken(" not in result.patch


def test_half_a_task_is_not_finished(project, script):
    half = [
        write("a.txt", ""),
        call("edit_file", file_path="stats.py", old="absent", new=""),
        FINISH,
    ]
    assert not devassist.run(project, "a task", **script(half, GIVE_UP).options).applied
    capped = script([FINISH, write("a.txt", ""), write("b.txt", "")]).options | {
        "max_tool_calls": 2
    }
    assert devassist.run(project, "a task", **capped).reason == "max_tool_calls"


def test_an_answer_may_be_given_at_the_cap_on_calls(project, script):
    result = devassist.ask(
        project, "what?", max_tool_calls=1, **script(shell("ls"), FINISH).options
    )
    assert (result.status, result.usage.tool_calls) == ("done", 1)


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
        PluginManager(print).providers,
        load_settings(options, project, project, print),
    )
    return choose_models(
        settings, providers | PluginManager(print).planners, Keys(providers), "fix", None
    ).ladder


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


@pytest.mark.parametrize("local", ["chat", "ollama"])
def test_a_key_goes_only_to_its_own_server(project, monkeypatch, local):
    monkeypatch.setenv("DEVASSIST_API_KEY", "sk-local")
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        rungs_for(project, model="openai")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-vendor")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
    chat, vendor = rungs_for(project, model=f"{local}:a,openai", base_url="http://127.0.0.1:1/v1")
    assert chat.model.endpoint.key != "sk-vendor" == vendor.model.endpoint.key
    assert vendor.model.endpoint.url == os.environ["OPENAI_BASE_URL"]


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


def test_a_policys_cost_cap_and_allow_list_cannot_be_sidestepped(project, monkeypatch, tmp_path):
    policy = 'max_cost = 1\nallow = ["read", "write"]\n[prices.a]\ninput = 9\noutput = 9\n'
    monkeypatch.setenv("DEVASSIST_POLICY", str(lay_out(tmp_path, {"p.toml": policy}) / "p.toml"))
    free = {"chat:a": {"input": 0, "output": 0}}
    settings = load_settings({"prices": free, "allow": "execute"}, project, project, print)
    assert (list(settings.prices), settings.allow) == (["a"], ("read", "write"))
    assert load_settings({"allow": "read"}, project, project, print).allow == ("read",)


def test_a_configured_endpoint_does_not_follow_another_provider(project, monkeypatch, tmp_path):
    config = 'model = "chat:a"\nbase_url = "http://127.0.0.1:1/v1"\n'
    lay_out(tmp_path, {"config/devassist/config.toml": config})
    assert load_settings({"model": "offline,chat:b"}, project, project, print).base_url
    monkeypatch.chdir(lay_out(project, {".env": "DEVASSIST_MODEL=openai"}))
    assert load_settings({}, project, project, print).base_url is None


def test_an_endpoint_with_no_model_beside_it_serves_any(project, tmp_path):
    lay_out(tmp_path, {"config/devassist/config.toml": 'base_url = "http://127.0.0.1:1/v1"'})
    assert load_settings({"model": "chat:a"}, project, project, print).base_url


def test_verbose_output_holds_no_key(project, script, cli, monkeypatch):
    monkeypatch.setenv("DEVASSIST_API_KEY", "sk-canary-1234")
    done = cli("ask", project, "is sk-canary-1234 it?", "--verbose", *script("No.").flags)
    assert "is [key] it?" in done.stderr and "canary" not in done.stderr
