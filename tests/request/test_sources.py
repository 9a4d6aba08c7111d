"""A request from stdin or from a file."""

import gzip
import json
import subprocess

import pytest

import devassist
from devassist.request.source import MAX_BYTES
from support.projects import lay_out
from support.scripted import GIVE_UP

FAILURE = "AssertionError: a rebate of 4 gave 34"
NOISE = "".join(f"2026-01-01T00:00:00Z step {n} ok\r\n" for n in range(15_000))
LOG = f"\ufeff{NOISE}\x1b[31m{FAILURE}\x1b[0m\r\n{NOISE}"


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(["fix", "-"], marks=pytest.mark.smoke),
        ["fix", ".", "-"],
        ["fix", "--request-file", "../build.log"],
        ["ask", "-"],
        ["ask", "--request-file", "-"],
        ["run", "-"],
        ["run", ".", "--request-file", "../build.log"],
    ],
    ids=" ".join,
)
def test_only_the_condensed_log_is_sent_and_recorded(project, cli, script, tmp_path, arguments):
    model = script(GIVE_UP)
    with open(lay_out(tmp_path, {"build.log": LOG}) / "build.log") as log:
        done = cli(*arguments, *model.flags, cwd=project, stdin=log)
    (journal,) = tmp_path.glob("home/runs/*/journal.jsonl")
    assert done.returncode == 1 and "is condensed from" in done.stderr
    for text in (model.briefing, journal.read_text()):
        assert FAILURE in text and "step 7000 ok" not in text


def test_the_api_takes_a_file_or_a_long_text(project, fix, tmp_path):
    fix(project, GIVE_UP, request_file=lay_out(tmp_path, {"build.log": LOG}) / "build.log")
    from_file = fix.model.briefing.partition("\n\n# ")[0]
    fix(project, GIVE_UP, request=LOG)
    assert FAILURE in from_file and fix.model.briefing.startswith(from_file)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b" \r\n\x1b[0m", "is empty"),
        (gzip.compress(b"a log"), "is not text"),
        ("a log".encode("utf-16"), "save it as UTF-8"),
        (bytes(range(128, 256)), "is not text"),
        ("large", "is over 20 MB"),
        ("missing", "no such file"),
        ("folder", "is a directory"),
    ],
    ids=["blank", "gzip", "utf-16", "binary", "large", "missing", "folder"],
)
def test_a_bad_file_is_one_line_and_exit_2(project, cli, tmp_path, content, said):
    file = tmp_path / "request"
    if content == "folder":
        file.mkdir()
    elif content != "missing":
        file.write_bytes(b"x" * (MAX_BYTES + 1) if content == "large" else content)
    done = cli("fix", project, "--request-file", file, "--json")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and said in done.stderr
    assert json.loads(done.stdout)["status"] == "usage_error"


def test_an_endless_pipe_is_refused(project, cli):
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        done = cli("fix", project, "-", stdin=endless.stdout)
        endless.kill()
    assert done.returncode == 2 and "stdin is over 20 MB" in done.stderr


@pytest.mark.parametrize("request_", ["It is wrong", "-"])
def test_a_request_and_a_file_together_are_refused(project, cli, request_):
    done = cli("fix", project, request_, "--request-file", project / "stats.py")
    assert done.returncode == 2 and "not both" in done.stderr


def test_a_stray_byte_costs_only_itself(project, fix, tmp_path):
    file = lay_out(tmp_path, {"log": b"the mean of caf\xe9 prices is low"}) / "log"
    assert "not UTF-8" in fix(project, GIVE_UP, request_file=file).warnings[0]
    assert "caf\ufffd prices" in fix.model.briefing


def test_a_project_cannot_name_a_file(project, fix, tmp_path):
    private = lay_out(tmp_path, {"private": "canary"}) / "private"
    lay_out(project, {"devassist.toml": f'request_file = "{private}"\n'})
    assert fix(project, GIVE_UP).status == "usage_error" and not fix.model.requests


def test_a_text_over_the_limit_is_refused(project):
    assert "over 20 MB" in devassist.fix(project, "x" * (MAX_BYTES + 1)).summary
