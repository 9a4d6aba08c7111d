"""Every ending prints one command, and that command works."""

import dataclasses
import os
import re
import shlex
import subprocess

import pytest

from devassist.cli.next_step import next_step
from devassist.cli.result_display import show_result
from devassist.result import Counts, Status, SuiteSummary
from support.machine import COMMAND
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, lay_out
from support.scripted import FINISH, FIX, GIVE_UP, Fault, Turn, shell, write

PYTEST = "python -m pytest"


@pytest.fixture
def project(tmp_path):
    return lay_out(tmp_path / "Ann's $project", {"stats.py": BUGGY, "test_stats.py": TESTS})


def offered(done):
    (command,) = re.findall(r"(?m)^.*\w: (devassist .*)$", done.stdout + done.stderr)
    return command


def follow(done, start, **placeholders):
    """Runs the offered command as it is printed, in a shell."""
    command = offered(done)
    assert re.match(f"devassist {start}", command)
    for name, value in placeholders.items():
        command = command.removesuffix(name) + value
    env = os.environ | {"PATH": f"{os.path.dirname(COMMAND)}:{os.environ['PATH']}"}
    how = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(command, shell=True, env=env, **how)


@pytest.mark.smoke
def test_from_a_dry_run_to_apply_to_undo_and_back(project, cli, script):
    done = cli("fix", project, "--dry-run", *script([FIX, FINISH]).flags)
    for command, source in [("apply", FIXED), ("undo", BUGGY), ("apply", FIXED)]:
        done = follow(done, command)
        assert done.returncode == 0 and (project / "stats.py").read_text() == source


@pytest.mark.parametrize(
    ("flag", "value", "raised"),
    [
        ("--max-iterations", "1", "2"),
        ("--max-tool-calls", "1", "2"),
        ("--max-tokens", "10", "2000000"),
        ("--max-seconds", "0.01", "1800"),
    ],
)
def test_a_limit_is_raised(project, cli, script, flag, value, raised):
    model = script([shell("true"), shell("ls")], [FIX, FINISH])
    done = cli("fix", project, flag, value, "--env", "MODE=a b", *model.flags)
    assert done.returncode == 3
    assert follow(done, rf"resume \S+ --env 'MODE=a b' {flag} {raised}$").returncode == 0


def test_replies_that_are_cut_off_get_more_room(project, cli, script):
    model = script(Turn(calls=[FIX], finish_reason="length"))
    done = cli("fix", project, *model.flags)
    model.steps = ([FIX, FINISH],)
    assert follow(done, r"resume \S+ --max-reply-tokens 16384").returncode == 0


def test_a_provider_error_is_resumed_and_no_secret_is_printed(project, cli, script, monkeypatch):
    model = script(Fault(401), [FIX, FINISH])
    done = cli("fix", project, "--env", "DB_PASSWORD=canary-1234", "--json", *model.flags)
    monkeypatch.setenv("DB_PASSWORD", "canary-1234")
    assert "canary" not in done.stderr and follow(done, "resume").returncode == 0


def test_a_patch_that_breaks_tests_is_not_offered(project, cli, script):
    model = script([write("stats.py", "def mean(values):\n    return 3\n"), FINISH])
    done = cli("fix", project, *model.flags)
    assert "Warning: the patch breaks 1 test" in done.stdout
    assert done.returncode == 1 and "breaks" in follow(done, "report").stdout


def test_an_unproven_patch_is_offered(project, cli, script):
    lay_out(project, {"test_stats.py": PASSING_TEST})
    done = cli("fix", project, "The mean is low", *script([FIX, FINISH]).flags)
    assert done.returncode == 6 and follow(done, "apply").returncode == 0


@pytest.mark.parametrize("request_", ["It's $low", "-It is low.\n\nIt was 'right' before."])
def test_after_a_conflict_the_run_is_repeated(project, cli, script, request_):
    def edit_meanwhile():
        lay_out(project, {"stats.py": f"# Mine.\n{BUGGY}"})
        return [FIX, FINISH]

    model = script(edit_meanwhile)
    flags = "--protect", "*.txt", "--max-seconds", "900", "--no-memory", *model.flags
    done = cli("fix", project, "-", *flags, stdin=None, input=request_)
    assert done.returncode == 7 and "--protect '*.txt' --max-seconds 900 --no-memory" in offered(
        done
    )
    model.requests.clear()
    assert follow(done, "fix").returncode == 0 and request_ in model.briefing


@pytest.mark.parametrize(("flag", "mended"), [("--test", PYTEST), ("--setup", "true")])
def test_a_command_that_fails_is_asked_for_again(project, cli, script, flag, mended):
    done = cli("fix", project, flag, "no-such-program", *script([FIX, FINISH]).flags)
    assert follow(done, rf"resume \S+ {flag} CMD", CMD=shlex.quote(mended)).returncode == 0


def test_with_no_sandbox_the_doctor_is_sent_to_the_project(project, cli, tmp_path):
    env = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    done = cli("fix", project, "--sandbox", "docker", env=env)
    assert str(project) in follow(done, "doctor").stdout


def test_what_the_search_cannot_mend_goes_to_a_model(project, cli, script):
    lay_out(project, {"stats.py": "def mean(values):\n    pass\n"})
    model = script([FIX, FINISH])
    done = cli("fix", project, "--model", "offline")
    assert follow(done, "fix", MODEL=shlex.join(model.flags[1:])).returncode == 0


def test_a_clean_project_asks_for_a_description(project, cli, script):
    done = cli("fix", lay_out(project, {"stats.py": FIXED}), *script(GIVE_UP).flags)
    assert "request on stdin is empty" in follow(done, "fix .* - ").stderr


def test_an_answer_and_a_replay_lead_to_the_report(project, cli, script):
    for done in (cli("ask", project, "Why?", *script("Because.").flags), cli("replay")):
        assert "Because." in follow(done, "report").stdout


@pytest.mark.parametrize("arguments", ["fix --wrong", "undo absent", "plugins new", "wrong"])
def test_a_usage_error_leads_to_the_help(cli, arguments):
    command = arguments.removesuffix("wrong").removesuffix("absent").strip(" -")
    assert f"Usage: devassist {command}" in follow(cli(*arguments.split()), ".*--help").stdout


def unverified(result, reason, **tests):
    counts = Counts(passed=9, failed=0, skipped=1)
    summary = SuiteSummary(before=counts, after=counts, **tests)
    return dataclasses.replace(result, status=Status.UNVERIFIED, reason=reason, tests=summary)


def test_the_kinds_of_unverified(project, fix, cli):
    options = {"request": "It is low", "dry_run": True, "test_timeout": 100, "test": PYTEST}
    result = fix(project, [FIX, FINISH], **options)

    def step(reason, **tests):
        return next_step(unverified(result, reason, **tests), ["fix"], []).arguments

    assert step("tests_changed") == ["apply", result.run]
    assert step("needs_review", broken=["test_a"]) == ["report", result.run]
    assert step("tests_not_finished") == ["resume", result.run, "--test-timeout", "200"]
    assert step("tests_not_finished", not_run=20)[2:] == ["--test-timeout", "500"]
    again = step("tests_not_run")
    assert again[:3] == ["fix", str(project), "It is low"] and again[-2:] == ["--test", "CMD"]
    assert cli(*again[:-1], PYTEST).returncode == 0


def test_tests_with_no_timeout_of_their_own_get_a_longer_run(project, fix, tmp_path):
    result = fix(project, GIVE_UP, test_timeout=77, max_seconds=300)
    journal = tmp_path / "home/runs" / result.run / "journal.jsonl"
    journal.write_text(re.sub(r'("test_timeout": )[\d.]+', r"\1null", journal.read_text()))
    step = next_step(unverified(result, "tests_not_finished"), ["fix"], [])
    assert step.arguments == ["resume", result.run, "--max-seconds", "600"]


def test_the_verdict_counts_what_was_left_out(project, fix, capsys):
    result = unverified(fix(project, GIVE_UP), "x", already_failing=["a", "b"], not_run=30)
    show_result(result, as_json=False)
    counts = "9 passed, 0 failed, 1 skipped (2 already failing) (30 not run)"
    assert counts in capsys.readouterr().out
