import signal
import socket
import subprocess
import sys

import pytest

from devassist.cli.commands.serve import origin, risks, serve
from devassist.jobs.errors import Refusal
from devassist.jobs.request_builder import job_request_for
from devassist.jobs.schema import NewRun
from devassist.util.extras import OF_COMMANDS
from support.projects import commit_all, lay_out


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"root": "absent"}, "absent: no such folder"),
        ({"allowed": ["http://devbox"]}, "--allow-host takes a name"),
        ({"allowed": ["*"]}, "--allow-host takes a name"),
        ({"host": ""}, "--host takes a name"),
        ({"flags": {"max_iterations": "21"}}, "--max-iterations must be"),
        ({"flags": {"model": "nobody"}}, "no provider 'nobody'"),
        ({"flags": {"sandbox": "box"}}, "--sandbox must be"),
        ({"flags": {"deny": ("nothing",)}}, "nothing"),
        ({"flags": {"python": "absent"}}, "--python"),
        ({"flags": {"mount": ("/absent",)}}, "--mount"),
    ],
)
def test_a_bad_start_is_one_line(change, told, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "devassist.web.server", None)  # It must not get that far.
    usual = {"root": ".", "host": "127.0.0.1", "port": 0, "parallel": 1, "allowed": [], "flags": {}}
    flags = (arguments := usual | change).pop("flags")
    assert serve.callback(**arguments, **flags) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert told in line


def test_a_port_in_use_and_a_short_token(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("serve", "--port", port)
        assert done.returncode == 2 and f"port {port} is in use" in done.stderr
        monkeypatch.setenv("DEVASSIST_TOKEN", "hunter2")
        done = cli("serve", "--port", port)
    assert done.returncode == 2 and "16 or more" in done.stderr and "hunter2" not in done.stderr


def test_without_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(OF_COMMANDS, "web", ("not_installed",))
    assert serve.callback(".", "127.0.0.1", 0, 1, []) == 2
    assert "web extra" in capsys.readouterr().err


def test_nothing_of_the_extra_is_imported_before_it_is_checked():
    code = "import sys, devassist.cli.main, devassist.cli.commands.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "gradio", "starlette", "uvicorn"} & set(loaded)


def test_the_risks_are_told(project):
    assert not list(risks(project, "::1", "auto", has_names=False))
    told = " ".join(risks(project, "0.0.0.0", "auto", has_names=False))
    assert "no TLS" in told and "--allow-host" in told
    commit_all(lay_out(project, {"inner/a.py": ""}))
    assert "rest of the repository" in next(risks(project / "inner", "127.0.0.1", "auto", False))
    assert origin(["0.0.0.0", "devbox"], 1) == "http://devbox:1"
    assert origin(["::1"], 1) == "http://[::1]:1"


def test_a_client_does_not_outrank_the_server(project, tmp_path, monkeypatch):
    def refused(flags):
        with pytest.raises(Refusal) as caught:
            job_request_for(NewRun(test="true"), project, flags)
        return caught.value.detail

    assert "sets test" in refused({"test": "pytest", "sandbox": "docker"})
    monkeypatch.delenv("DEVASSIST_SANDBOX")
    lay_out(tmp_path, {"config/devassist/config.toml": f'[project."{project}"]\nsandbox = "none"'})
    assert "no sandbox" in refused({})
    question = NewRun(command="ask", request="Why?")
    assert job_request_for(question, project, {"target": ("a",)}).options == {"dry_run": True}


@pytest.mark.slow
def test_a_made_token_no_sandbox_and_a_stop_in_mid_run(serve, recorded):
    server = serve("--sandbox", "none", "--max-iterations", "7", token=None)
    assert "whoever has the token can run code" in server.errors.read_text()
    shop = server.add_project("stats")
    answer = server.api.post("/runs", json={"project": "stats", "test": "true"})
    assert (answer.status_code, answer.json()["reason"]) == (403, "not_allowed")

    server.play(pause := server.pause())
    run = server.start("stats", command="ask", request="Why?", max_iterations=9)
    another_s, stalled = recorded(shop, status=None), server.half_a_request()
    with another_s.held(), server.following(run) as ours, server.following(another_s.id) as theirs:
        assert next(ours)["settings"]["max_iterations"] == 7
        assert pause.reached.wait(60)
        server.process.send_signal(signal.SIGINT)
        assert list(ours)[-1]["result"]["status"] == "interrupted"
        assert len(list(theirs)) == 1
    with stalled:
        assert server.process.wait(60) == 0
    assert server.errors.read_text().count("\n") == 1
