import json
import os
import pty
import subprocess
import sys

import pytest

from support.machine import COMMAND
from support.projects import FIXED, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, shell, write


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["fix", "absent"], "absent: no such folder"),
        (["fix", "stats.py"], "is a file"),
        (["fix", "--wrong"], "--wrong"),
        (["fix", "--max-iterations", "x"], "from 1 to 20"),
        (["fix", "--tool-timeout", "nan"], "above 0"),
        (["fix", "--model", "nosuch:x"], "nosuch"),
        (["fix", "--model", "chat:x"], "--base-url"),
        (["fix", "--model", "chat:x", "--base-url", "localhost:80"], "--base-url"),
        (["fix", "--network", "all"], "none or host"),
        (["fix", "--python", "absent"], "--python"),
        (["fix", "--mount", "absent"], "--mount"),
        (["fix", "--env", "OPENAI_API_KEY"], "never enters"),
        (["fix", "--patch", "absent/x.patch"], "--patch"),
        (["ask", ".", "why?"], "--model"),
        (["run", "write a poem"], "--model"),
        (["run"], "needs a task"),
        (["apply", "../x"], "no run"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(project, cli, arguments, said):
    before = tree(project)
    done = cli(*arguments, cwd=project)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("model ")]
    assert (done.returncode, done.stdout, len(errors)) == (2, "", 1)
    assert said in errors[0] and tree(project) == before


def test_json_is_one_object_even_for_a_bad_flag(cli):
    assert json.loads(cli("fix", "--wrong", "--json").stdout)["status"] == "usage_error"


@pytest.mark.smoke
def test_help_imports_no_sdk(cli):
    done = cli("fix", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "--dry-run" in done.stdout and "click" in imported
    assert not imported & {"openai", "anthropic", "google", "docker", "jsonschema", "pluggy"}


def test_with_no_engine_auto_says_what_it_uses(project, cli, tmp_path):
    env = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    down = cli("fix", project, "--sandbox", "docker", env=env)
    assert down.returncode == 5 and "absent.sock" in down.stderr and "doctor" in down.stderr
    if os.environ["DEVASSIST_SANDBOX"] == "namespace":
        assert "Using the namespace" in cli("fix", project, "--sandbox", "auto", env=env).stderr


@pytest.mark.smoke
def test_a_lone_argument_with_a_space_is_the_request(project, cli, script):
    model = script([FIX, FINISH])
    assert cli("fix", "the mean is low", *model.flags, cwd=project).returncode == 0
    assert "the mean is low" in model.briefing


def test_check_shows_the_fix_and_fails(project, cli, script):
    before = tree(project)
    done = cli("fix", project, "--check", *script([FIX, FINISH]).flags)
    assert done.returncode == 1 and "+    return sum(values) / len(values)" in done.stdout
    assert tree(project) == before


def on_a_terminal(*arguments, typed=b""):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([COMMAND, *map(str, arguments)], env=env, **streams):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
            while True:
                shown += screen.read(4096) or os.read(-1, 1)
    return shown.decode()


def test_a_terminal_gets_colour_and_text_stays_text(project, script):
    trick = "\x1b]0;title\x07[bold]x[/bold]"
    model = script([write("stats.py", f"{FIXED}# {trick}\n"), call("finish", summary=trick)])
    shown = on_a_terminal("fix", project, "--verbose", *model.flags)
    assert "\x1b[32m+    return sum(values) / len(values)" in shown
    assert "\x1b]0;" not in shown and "[bold]x[/bold]" in shown


def test_run_asks_for_the_task_on_a_terminal():
    shown = on_a_terminal("run", typed=b"calculate 21*2 + 8\n")
    assert "Task:" in shown and "= 50" in shown and "[x] 1." in shown


def test_a_narrow_encoding_changes_no_exit_code(project, cli, script):
    model = script([FIX, call("finish", summary="done \u2713")])
    done = cli("fix", project, *model.flags, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and "done ?" in done.stdout


@pytest.mark.smoke
def test_the_journal_is_private_and_holds_no_key(project, fix, monkeypatch, tmp_path):
    monkeypatch.setenv("DEVASSIST_API_KEY", "sk-canary-1234")
    result = fix(project, [FIX, call("finish", summary="sk-canary-1234")], env="A=hidden-value")
    journal = tmp_path / "home/runs" / result.run / "journal.jsonl"
    events = [json.loads(line) for line in journal.read_text().splitlines()]
    assert (events[0]["type"], events[0]["version"]) == ("run_started", 1)
    assert [e["phase"] for e in events if e["type"] == "phase_transition"] == [
        "perceive", "plan", "act", "observe", "reflect", "done",
    ]  # fmt: skip
    assert events[-1]["result"] == result.to_dict()
    assert "canary" not in journal.read_text() and "hidden-value" not in journal.read_text()
    assert journal.stat().st_mode & 0o077 == 0


def test_doctor(project, cli, tmp_path):
    report = json.loads(cli("doctor", project, "--json").stdout)
    details = {check["name"]: check["detail"] for check in report["checks"]}
    assert report["ready"] and details["command"].startswith("python -m pytest")
    assert details["tests"].startswith("2 tests in 1 file (pytest)")
    env = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/no.sock", "DEVASSIST_SANDBOX": "docker"}
    down = cli("doctor", project, env=env)
    assert down.returncode == 5 and "Start Docker" in down.stdout


def test_the_api_prints_nothing(project):
    code = "import devassist, sys; sys.exit(devassist.fix(sys.argv[1]).status != 'clean')"
    lay_out(project, {"stats.py": FIXED})
    done = subprocess.run([sys.executable, "-c", code, project], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.smoke
def test_giving_up_is_exit_1(project, fix):
    result = fix(project, GIVE_UP)
    assert (result.exit_code, result.reason) == (1, "gave_up")
    assert result.summary.startswith("Nothing found.")


def test_a_secret_passed_to_the_tests_is_not_recorded(project, fix, tmp_path):
    secret = 'canary"12\\34'
    result = fix(project, shell("printenv DB_PASSWORD"), GIVE_UP, env=f"DB_PASSWORD={secret}")
    assert secret in fix.model.results[0]
    assert "canary" not in (tmp_path / "home/runs" / result.run / "journal.jsonl").read_text()


def test_a_report_never_overwrites_source(project, fix, cli):
    before, run = (project / "stats.py").read_text(), fix(project, GIVE_UP).run
    assert cli("report", run, "--output", project / "stats.py").returncode == 2
    assert (project / "stats.py").read_text() == before
