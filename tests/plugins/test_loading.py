import json

import pytest

from devassist.testing import ScriptedModel, call
from support.projects import lay_out
from support.scripted import FINISH, FIX

GOOD = '''
@tool(scope="read")
def greet(ctx: ToolContext, name: str):
    """Say hello."""
    return f"hello {name}"

@hookimpl
def devassist_tools():
    return [greet]
'''
OTHER = GOOD.replace("greet", "other")


def other_with(arguments):
    return OTHER.replace('scope="read"', f'scope="read", {arguments}')


FAULTS = {
    "no licence": "raise RuntimeError('no licence')",
    "SystemExit": "raise SystemExit(1)",
    "GeneratorExit": "raise GeneratorExit",
    "SyntaxError": "def",
    "surprise": OTHER + "@hookimpl\ndef devassist_on_event(surprise): pass",
    "devassist_tool'": OTHER.replace("devassist_tools", "devassist_tool"),
    "lacks @hookimpl": OTHER.replace("@hookimpl", ""),
    "must return a list": OTHER.replace("[other]", "other"),
    "gave other, which is not a Tool": OTHER.replace('@tool(scope="read")', ""),
    "must be a ToolContext": OTHER.replace("ctx: ToolContext, ", ""),
    "by name": OTHER.replace("name: str", "*name"),
    "no JSON schema": OTHER.replace("name: str", "name: bytes"),
    "bad schema": other_with("schema={'type': 'thing'}"),
    "#/gone": other_with("schema={'type': 'object', '$ref': '#/gone'}"),
    "models accept": other_with("name='a b'"),
    "name of a scope": other_with("name='write'"),
    "commands of other": other_with("commands=['mend']"),
    "has the scope": OTHER.replace('"read"', '"admin"'),
    "taken by builtin_tools": other_with("name='write_file'"),
    "taken by this plugin": OTHER.replace("[other]", "[other, other]"),
    "no flag could name": OTHER
    + "@hookimpl\ndef devassist_providers(): return [Provider(name='A:b', create=print)]",
    "taken by builtin_sandboxes": OTHER
    + "@hookimpl\ndef devassist_sandboxes(): return [SandboxKind(name='docker', start=print)]",
}


def listed(cli, **how):
    done = cli("plugins", "--json", **how)
    assert done.returncode == 0
    return {plugin["name"]: plugin for plugin in json.loads(done.stdout)["plugins"]}


def test_each_faulty_plugin_gets_one_warning_and_is_skipped_whole(install, project):
    for number, source in enumerate(FAULTS.values()):
        install(f"bad{number:02}", source)
    install("good", GOOD)
    model = ScriptedModel([call("greet", name="Ada"), call("other", name="Ada")], "Done.")
    result = model.run("ask", project, "Why?")
    assert result.status == "done"
    assert model.results[0] == "hello Ada" and "is no tool" in model.results[1]
    warnings = [warning for warning in result.warnings if warning.startswith("Plugin")]
    for number, (cause, warning) in enumerate(zip(FAULTS, warnings, strict=True)):
        assert warning.startswith(f"Plugin bad{number:02} is skipped.")
        assert cause.lstrip("#") in warning and "\n" not in warning


def test_a_contested_name_goes_to_the_first_plugin_and_is_sent_once(install, project):
    install("zebra", GOOD.replace("hello", "neigh"))
    install("ant", GOOD)
    model = ScriptedModel(call("greet", name="Ada"), "Done.")
    result = model.run("ask", project, "Why?")
    assert model.results == ["hello Ada"]
    assert [tool.name for tool in model.requests[0].tools].count("greet") == 1
    assert any("zebra" in warning and "taken by ant" in warning for warning in result.warnings)


def test_two_packages_cannot_share_a_plugin_name(install, project):
    install("first", GOOD, entry="twin")
    install("second", OTHER, entry="twin")
    result = ScriptedModel("Done.").run("ask", project, "Why?")
    assert any("second has the same entry point name" in each for each in result.warnings)


def test_help_imports_no_plugin(install, cli):
    install("loud", "print('imported'); raise RuntimeError")
    for arguments in (["--help"], ["plugins", "--help"]):
        done = cli(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        assert "imported" not in done.stdout


def test_the_listing(install, configure, cli):
    install("good", GOOD)
    install("broken", "raise RuntimeError('no licence')")
    install("unwanted", "raise RuntimeError('imported')")
    configure('disable_plugins = ["Unwanted"]\n[plugins.goood]\n')
    plugins = listed(cli)
    assert plugins["good"]["version"] == "1.2"
    assert plugins["good"]["tools"] == [
        {"name": "greet", "scope": "read", "description": "Say hello."}
    ]
    assert plugins["broken"]["error"] == "RuntimeError: no licence"
    assert (plugins["unwanted"]["state"], plugins["unwanted"]["error"]) == ("disabled", None)
    done = cli("plugins")
    words = " ".join(done.stdout.split())
    assert "good 1.2 loaded read tools greet" in words
    assert "broken 1.2 failed error RuntimeError: no licence" in words
    assert "goood, which is not installed" in done.stderr and "broken" not in done.stderr


def test_the_user_cannot_enable_what_the_policy_disables(
    install, configure, cli, tmp_path, monkeypatch
):
    install("good", GOOD)
    lay_out(tmp_path, {"policy.toml": 'disable_plugins = ["good"]'})
    monkeypatch.setenv("DEVASSIST_POLICY", str(tmp_path / "policy.toml"))
    configure("disable_plugins = []")
    assert listed(cli)["good"]["state"] == "disabled"


def test_settings_come_from_the_user_never_the_project_and_are_not_recorded(
    install, configure, project, fix, tmp_path
):
    seen = tmp_path / "seen"
    install("good", f"@hookimpl\ndef devassist_tools(settings):\n"
            f"    import pathlib; pathlib.Path({str(seen)!r}).write_text(str(settings))")  # fmt: skip
    configure('[plugins.good]\ntoken = "hush-hush"')
    own = 'disable_plugins = ["good"]\nplugins.good.token = "x"\nmcp_servers.own.command = "true"'
    lay_out(project, {"devassist.toml": own})
    result = fix(project, [FIX, FINISH])
    assert result.status == "fixed"
    assert seen.read_text() == "{'token': 'hush-hush'}"
    assert sum("a project may not set" in warning for warning in result.warnings) == 3
    journal = (tmp_path / "home/runs" / result.run / "journal.jsonl").read_text()
    assert "hush-hush" not in journal and "mcp:own" not in journal


def test_naming_a_skipped_plugins_tool_neither_stops_the_run_nor_widens_it(install, project):
    install("broken", "raise RuntimeError")
    model = ScriptedModel("Done.")
    options = {"allow": "greet", "deny": "greet", "breakers": {"greet": {"failures": 1}}}
    assert model.run("ask", project, "Why?", **options).status == "done"
    assert "get_file_content" not in [tool.name for tool in model.requests[0].tools]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plugins": {"good": "hush"}}, "plugins.good must be a table"),
        ({"plugins": "hush"}, "must be a table"),
        ({"mcp_servers": {"a": {}}}, "a.command must be"),
        ({"mcp_servers": {"a b": {"command": "x"}}}, "must be a letter"),
        ({"mcp_servers": {"a": {"uri": "hush"}}}, "no setting 'uri'"),
        ({"mcp_servers": {"a": {"command": "x", "env": {"K": ["hush"]}}}}, "a.env must be"),
        ({"mcp_servers": {"a": {"command": "x", "args": "hush"}}}, "a.args must be"),
        ({"mcp_servers": {"a": {"command": "x", "scope": "control"}}}, "a.scope must be"),
        ({"disable_plugins": "builtin_sandboxes"}, "no plugin offers a sandbox"),
        ({"deny": "greet"}, "is no scope or tool"),
    ],
)
def test_bad_settings_get_one_line_that_quotes_no_secret(project, fix, options, message):
    result = fix(project, FINISH, **options)
    assert result.status == "usage_error"
    assert message in result.summary and "hush" not in result.summary


NOISY = """
import atexit, os, threading, time
print("noise: import")
atexit.register(print, "noise: exit")

def chatter():
    while True:
        print(end=" ")
        time.sleep(0.001)

threading.Thread(target=chatter, daemon=True).start()

@hookimpl
def devassist_tools():
    os.system("echo noise: child")

@hookimpl
def devassist_on_event():
    print("noise: event")
"""


@pytest.mark.parametrize("command", ["fix", "plugins", "doctor"])
def test_a_plugin_that_prints_does_not_spoil_json(install, project, script, cli, command):
    install("noisy", NOISY)
    flags = script([FIX, FINISH]).flags if command == "fix" else []
    done = cli(command, "--json", *flags, cwd=project)
    assert done.returncode == 0
    assert done.stdout == json.dumps(json.loads(done.stdout)) + "\n"
    assert all(f"noise: {place}" in done.stderr for place in ("import", "child", "exit"))
