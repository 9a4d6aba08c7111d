import json
import subprocess
import sys
from pathlib import Path

import pytest

from devassist.testing import ScriptedModel, call
from support import scripted
from support.machine import COMMAND, eventually, processes_with

SECRET = 'hush-"hush"-é'


@pytest.fixture
def marker(tmp_path):
    """No process that bears it may outlast the test."""
    text = f"marked:{tmp_path}"
    yield text
    assert eventually(lambda: not processes_with(text))


@pytest.fixture
def desk(marker):
    arguments = [str(Path(__file__).with_name("mcp_server.py")), marker]
    return {"command": sys.executable, "args": arguments, "env": {"TOKEN": SECRET}}


def python(code, marker, **more):
    return {"command": sys.executable, "args": ["-c", code, marker], **more}


def test_a_servers_tools_are_validated_and_called_and_its_env_is_never_recorded(
    desk, project, script, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("DEVASSIST_MCP_SERVERS", json.dumps({"desk": desk}))
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    calls = [scripted.call("desk_add", a=2, b=b) for b in (3, "x")]
    calls += [scripted.call("desk_look_around"), scripted.call("desk_refuse")]
    model = script([*calls, scripted.call("desk_die")], "Done.")
    done = cli("ask", project, "Why?", "--json", "--deny", "desk_die", *model.flags, cwd=project)
    result = json.loads(done.stdout)
    assert result["status"] == "done" and "Traceback" not in done.stderr
    added, invalid, seen, refused, denied = model.results
    assert (added, seen) == ("5", "[key] None []")
    assert invalid.startswith("Error: argument b")
    assert refused.startswith("Error:") and "no such ticket" in refused
    assert "not allowed" in denied
    assert any("mcp:desk loses a tool" in warning for warning in result["warnings"])
    assert "hush" not in (tmp_path / "home/runs" / result["run"] / "journal.jsonl").read_text()


def test_a_server_that_dies_costs_one_call_and_counts_for_the_breaker(desk, project):
    model = ScriptedModel([call("desk_die"), call("desk_add", a=1, b=1), call("desk_die")], "Done.")
    options = {"mcp_servers": {"desk": desk}, "breakers": {"desk_die": {"failures": 1}}}
    assert model.run("ask", project, "Why?", **options).status == "done"
    died, added, refused = model.results
    assert died.startswith("Error:") and "closed" in died
    assert added == "2"
    assert refused.startswith("Error: desk_die:") and "closed" not in refused


def test_a_server_that_hangs_costs_one_call(desk, project):
    model = ScriptedModel([call("desk_hang"), call("desk_add", a=1, b=1)], "Done.")
    result = model.run("ask", project, "Why?", mcp_servers={"desk": desk}, tool_timeout=2)
    assert result.status == "done"
    assert "timed out" in model.results[0] and model.results[1] == "2"


def test_the_listing_says_why_each_server_did_not_start(desk, marker, cli, monkeypatch):
    servers = {
        "desk": desk | {"scope": "read"},
        "missing": {"command": "no-such-server"},
        "dies": python("import os; raise SystemExit('bad ' + os.environ['K'])", marker)
        | {"env": {"K": SECRET}},
        "silent": python("import time; time.sleep(600)", marker, start_timeout=0.2),
        "off": desk,
    }
    monkeypatch.setenv("DEVASSIST_MCP_SERVERS", json.dumps(servers))
    monkeypatch.setenv("DEVASSIST_DISABLE_PLUGINS", "mcp:off")
    done = cli("plugins", "--json")
    assert done.stderr == ""
    found = {plugin["name"]: plugin for plugin in json.loads(done.stdout)["plugins"]}
    assert found["mcp:desk"]["version"] == "3.1"
    assert {tool["scope"] for tool in found["mcp:desk"]["tools"]} == {"read"}
    assert "no program no-such-server" in found["mcp:missing"]["error"]
    assert found["mcp:dies"]["error"].endswith("bad [key]")
    assert "did not start in 0.2 s" in found["mcp:silent"]["error"]
    assert found["mcp:off"]["state"] == "disabled"


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_no_server_outlives_a_stopped_run(desk, marker, project, script, monkeypatch, stop):
    monkeypatch.setenv("DEVASSIST_MCP_SERVERS", json.dumps({"desk": desk}))
    model = script(scripted.call("desk_hang"))
    command = [COMMAND, "ask", project, "Why?", *model.flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert eventually(lambda: model.requests) and processes_with(marker)
        getattr(run, stop)()
        assert "Traceback" not in run.communicate(timeout=30)[1]
    assert run.returncode == {"terminate": 130, "kill": -9}[stop]


def test_without_the_sdk_a_server_costs_a_warning(desk, project, monkeypatch):
    monkeypatch.delitem(sys.modules, "devassist.plugins.mcp_servers", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    model = ScriptedModel("Done.")
    result = model.run("ask", project, "Why?", mcp_servers={"desk": desk}, deny="desk_die")
    assert result.status == "done"
    assert any(".[mcp]" in warning for warning in result.warnings)


def test_the_offline_model_neither_starts_a_server_nor_imports_the_sdk(desk, project):
    code = (
        f"import devassist, sys; servers = { ({'desk': desk})!r}\n"
        "result = devassist.fix('.', model='offline', mcp_servers=servers, deny='desk_die',"
        " test='true')\n"
        "print(result.status, 'mcp' in sys.modules, 'jsonschema' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=project, text=True)
    assert output == "clean False False\n"
