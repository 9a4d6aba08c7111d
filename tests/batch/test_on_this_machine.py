import base64
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.gate import Gate
from support.machine import COMMAND, containers_of, eventually, need_sandbox, processes_with
from support.projects import BUGGY, FIXED, commit_all, git, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, Fault, Turn, shell


def journals():
    return list(Path(os.environ["DEVASSIST_HOME"]).glob("runs/*/journal.jsonl"))


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_jobs_run_at_once_and_each_gets_a_row(batch, projects, script):
    gate, (a, b) = Gate([FIX, FINISH]), projects(2)
    model = script(gate)
    batch.of({"path": a, "request": "the mean is off"}, {"paht": "x"}, b, "absent")
    process = batch.start("--parallel", 2, *model.flags)
    gate.wait_for(2)
    gate.open()
    stderr = process.communicate()[1]
    assert process.returncode == 1
    assert batch.statuses == ["fixed", "usage_error", "fixed", "usage_error"]
    assert [row["line"] for row in batch.rows] == [1, 2, 3, 4]
    assert "+    return sum(values) / len(values)" in batch.rows[0]["patch"]
    assert (a / "stats.py").read_text() == (b / "stats.py").read_text() == FIXED
    assert "the mean is off" in model.everything_sent
    assert "line 2: a job has no field 'paht'" in stderr and "2 fixed, 2 usage error" in stderr
    assert not list(batch.output.parent.glob("*out.jsonl.*"))


def test_a_second_run_does_only_what_did_not_finish(batch, projects, script, fixer):
    a, b, c = projects(3)
    model = script([FIX, FINISH], GIVE_UP, Fault(401))
    assert batch.of(a, b, c).run("--parallel", 1, *model.flags).returncode == 1
    assert batch.statuses == ["fixed", "not_fixed", "provider_error"]
    first = batch.rows
    saved_again = "\ufeff" + batch.output.read_text().replace("\n", "\r\n\r\n") + '{"status": "fi'
    batch.output.write_text(saved_again, newline="")

    done = batch.of(c, a, b).run(*fixer.flags)
    assert done.returncode == 1 and "--again failed" in done.stderr
    assert batch.statuses == ["fixed", "fixed", "not_fixed"]
    assert batch.rows[1:] == [first[0] | {"line": 2}, first[1] | {"line": 3}]

    done = batch.run("--again", "failed", "--json", *fixer.flags)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["statuses"], summary["skipped"]) == (0, {"fixed": 3}, 2)
    assert len(journals()) == 5

    batch.of(a).run("--again", "all")
    assert batch.statuses == ["fixed", "fixed", "clean"]  # No other job's result is lost.
    assert [row["line"] for row in batch.rows] == [None, None, 1]

    (b / "stats.py").write_text(BUGGY)  # Its fix is taken out, and the others stay as they are.
    assert json.loads(batch.of(a, b, c).run("--json", *fixer.flags).stdout)["skipped"] == 2
    assert (b / "stats.py").read_text() == FIXED


def test_a_run_that_does_no_work_destroys_no_result(batch, project, fixer):
    batch.of({"repo": commit_all(project)}).run(*fixer.flags)
    (first,) = batch.rows
    assert batch.run("--again", "all", "--max-tokens", 5, *fixer.flags).returncode == 3
    assert batch.rows[0] == first | {"line": None} and batch.statuses == ["fixed", "limit"]
    assert batch.run().returncode == 0 and batch.rows == [first]


def test_a_dry_run_is_no_answer_to_a_real_one(batch, project, fixer):
    assert batch.of(project).run("--check", *fixer.flags).returncode == 1
    assert (project / "stats.py").read_text() == BUGGY
    assert batch.run(*fixer.flags).returncode == 0
    assert (project / "stats.py").read_text() == FIXED and len(batch.rows) == 1


def test_without_output_rows_go_to_stdout_and_are_remembered(cli, batch, project, fixer):
    jobs = batch.of(project).jobs
    first, second = (cli("batch", jobs, *fixer.flags) for _ in range(2))
    assert json.loads(first.stdout)["status"] == "fixed"
    assert second.stdout == first.stdout and "Skipping 1 job" in second.stderr
    piped = cli("batch", "-", input='{"path": "../project"}', stdin=None)
    assert json.loads(piped.stdout)["status"] == "clean"


def test_the_budget_is_for_all_jobs_together(batch, projects, script):
    usage = {"prompt_tokens": 5000, "completion_tokens": 10}
    model = script(Turn(calls=[FIX, FINISH], usage=usage))
    batch.of(*projects(4))
    flags = "--max-tokens", 14_000, "--parallel", 1, *model.flags
    assert batch.run(*flags).returncode == 3
    assert batch.statuses == ["fixed", "fixed", "limit", "limit"] and len(model.requests) == 2
    assert "its share of the batch's --max-tokens" in batch.rows[2]["summary"]
    assert batch.rows[3]["run"] is None
    assert batch.run(*flags).returncode == 0  # With a fresh allowance.


def test_a_request_that_may_be_billed_counts_against_the_batch(batch, projects, script):
    def hang_up():
        raise ConnectionAbortedError

    model = script(hang_up, [FIX, FINISH])
    batch.of(*projects(2)).run("--max-tokens", 25_000, "--parallel", 1, *model.flags)
    assert batch.statuses == ["fixed", "fixed"]
    broken_off, _, second_job = model.requests
    assert second_job["max_tokens"] < broken_off["max_tokens"]


def test_a_jobs_own_cap_is_its_own_ending(batch, project, fixer):
    done = batch.of(project).run("--max-job-tokens", 100, "--max-tokens", 10**6, *fixer.flags)
    (row,) = batch.rows
    assert (done.returncode, row["reason"], row["finished"]) == (1, "max_tokens", True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_jobs_and_keeps_what_is_done(batch, projects, script, number):
    gate, folders = Gate([FIX, FINISH]), projects(3)
    process = batch.of(*folders).start("--parallel", 1, *script([FIX, FINISH], gate).flags)
    gate.wait_for(1)
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    gate.open()
    assert process.returncode == 130
    assert batch.statuses == ["fixed", "interrupted", "interrupted"]
    assert [(folder / "stats.py").read_text() for folder in folders] == [FIXED, BUGGY, BUGGY]


def test_a_killed_batch_leaves_nothing_running(batch, project, script):
    gate = Gate([FIX, FINISH])
    model, before = script(gate), tree(project)
    process = batch.of(project).start("--sandbox", need_sandbox("docker"), *model.flags)
    gate.wait_for(1)
    assert "another batch is writing" in batch.run().stderr
    (child,) = children_of(process)
    process.kill()
    assert eventually(
        lambda: not containers_of(project) and not os.path.exists(f"/proc/{child}/cwd")
    )
    gate.open()
    assert tree(project) == before
    assert batch.run(*model.flags).returncode == 0 and batch.statuses == ["fixed"]


@pytest.mark.parametrize("is_taken_back", [False, True])
def test_a_fix_that_went_in_unreported_counts_if_it_is_still_there(
    batch, project, fixer, is_taken_back
):
    dying = "import os, sys; from devassist.batch.results_file import ResultsFile; from devassist.cli.main import main"
    dying += "; ResultsFile.add = lambda *_: os._exit(9); main()"
    command = ["batch", batch.of(project).jobs, "--output", batch.output, *fixer.flags]
    assert subprocess.run([sys.executable, "-c", dying, *command], check=False).returncode == 9
    assert (batch.rows, (project / "stats.py").read_text()) == ([], FIXED)
    if is_taken_back:
        (project / "stats.py").write_text(BUGGY)
    batch.run("--dry-run", "--max-seconds", 0.001)  # Another mode leaves the note alone.
    assert batch.run(*fixer.flags).returncode == 0
    assert batch.rows[-1]["status"] == "fixed" and (project / "stats.py").read_text() == FIXED
    applied = [path for path in journals() if '"type": "applying"' in path.read_text()]
    assert len(applied) == 1 + is_taken_back


def test_no_patch_goes_in_once_the_batch_is_gone(batch, project, script):
    gate = Gate([FIX, FINISH])
    process = batch.of(project).start(*script(gate).flags)
    gate.wait_for(1)
    process.send_signal(signal.SIGSTOP)
    gate.open()
    (journal,) = journals()
    assert eventually(journal.with_name("patch.json").exists, 120)
    process.kill()
    assert eventually(lambda: "loop_complete" in journal.read_text())
    assert (project / "stats.py").read_text() == BUGGY


def test_a_job_whose_process_dies_does_not_stop_the_rest(batch, projects, script):
    gate, (a, b) = Gate([FIX, FINISH], holds=1), projects(2)
    batch.of({"repo": commit_all(a)}, b)
    process = batch.start("--parallel", 1, "--max-tokens", 10**7, *script(gate).flags)
    gate.wait_for(1)
    os.kill(int(children_of(process)[0]), signal.SIGKILL)
    process.communicate()
    gate.open()
    assert [row["reason"] for row in batch.rows] == ["job_lost", "tests_pass"]
    assert not Path(tempfile.gettempdir(), f"devassist-{batch.rows[0]['run']}").exists()


def test_a_repo_is_fixed_at_its_ref_and_never_changed(batch, project, fixer, tmp_path, monkeypatch):
    lay_out(project, {".gitattributes": "*.py filter=canary\n"})
    commit = git(commit_all(project), "rev-parse", "HEAD").strip()
    git(project, "tag", "buggy")
    (project / "stats.py").write_text(FIXED)
    git(project, "commit", "-qam", "Fix")
    config = f'[filter "canary"]\nsmudge = "touch {tmp_path}/ran; cat"\n'
    lay_out(tmp_path / "config", {"git/config": config})
    monkeypatch.setenv("TMPDIR", str(lay_out(tmp_path / "tmp", {"kept": ""})))
    refs, before = ["buggy", commit, commit[:8], None, "absent", "abcdef12"], tree(project)
    program = {"repo": f"ext::sh -c touch% {tmp_path}/ran"}
    batch.of(*({"repo": project, "ref": ref} for ref in refs), program).run(*fixer.flags)

    assert batch.statuses == ["fixed"] * 3 + ["clean"] + ["environment_error"] * 3
    assert tree(project) == before and not (tmp_path / "ran").exists()
    assert os.listdir(tmp_path / "tmp") == ["kept"]
    row = batch.rows[0]
    assert (row["applied"], row["job"]["commit"]) == (False, commit)
    assert "absent" in batch.rows[4]["summary"]
    git(project, "checkout", "-q", "buggy")
    subprocess.run(["git", "apply"], input=row["patch"], text=True, cwd=project, check=True)
    assert (project / "stats.py").read_text() == FIXED


def test_a_repos_patch_is_exact_where_it_is_not_utf_8(batch, project, script):
    lay_out(project, {"stats.py": b"# coding: latin-1\n# caf\xe9\n" + BUGGY.encode()})
    model = script([shell("sed -i 's/ + 1//' stats.py"), FINISH])
    assert "(not applied)" in batch.of({"repo": commit_all(project)}).run(*model.flags).stderr
    exact = base64.b64decode(batch.rows[0]["patch_base64"])
    subprocess.run(["git", "apply"], input=exact, cwd=project, check=True)
    assert b"caf\xe9" in (fixed := (project / "stats.py").read_bytes()) and b"+ 1" not in fixed


def test_a_checkout_that_hangs_ends_with_the_jobs_time(batch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        repo = "http://{}:{}/silent.git".format(*silent.getsockname())
        batch.of({"repo": repo}).run("--max-job-seconds", 2)
        assert "time ran out" in batch.rows[0]["summary"]
        assert eventually(lambda: not processes_with(repo))


def test_closed_and_full_streams_give_a_message(batch):
    for redirection in (f"{batch.of({}).jobs} >/dev/full", "- <&-"):
        done = subprocess.run(f"{COMMAND} batch {redirection}", shell=True, capture_output=True)
        assert done.returncode in (2, 5) and b"Traceback" not in done.stderr


def test_no_key_is_written_and_the_current_folder_supplies_no_module(
    batch, project, fixer, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary-0123456789")
    Path("click.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    batch.of({"path": project, "request": "401 for sk-canary-0123456789"})
    assert batch.run(*fixer.flags).returncode == 0
    assert batch.rows[0]["job"]["request"] == "401 for [key]"
    assert "canary" not in batch.output.read_text()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-cost", "much"], "--max-cost must be"),
        (["--max-job-tokens", "0"], "--max-job-tokens must be"),
        (["--max-iterations", "21"], "1 to 20"),
        (["--model", "bogus"], "no provider"),
        (["--sandbox", "bogus"], "--sandbox must be"),
        (["--queue", "other"], "goes with --temporal"),
        (["--parallel", "0"], "--parallel"),
        (["--output", "."], "not a file"),
        (["--output", "absent/out.jsonl"], "cannot write"),
        (["--output", "../jobs.jsonl"], "is not a result"),
        (["--temporal", "http://127.0.0.1"], "HOST:PORT"),
        (["--temporal", "127.0.0.1:1", "--sandbox", "none"], "give --sandbox to"),
    ],
)
def test_a_batch_that_cannot_start_says_why_once(batch, project, flags, cause):
    jobs = batch.of(project).jobs.read_text().strip()
    batch.jobs.write_text(jobs)
    done = batch.run(*flags)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert batch.jobs.read_text() == jobs and not journals()


def test_a_terminal_shows_a_bar_and_names_stay_text(batch, tmp_path):
    ours, theirs = pty.openpty()
    batch.of(tmp_path / "[red]\x1b]0;title\x07")
    command = [COMMAND, "batch", batch.jobs, "--output", batch.output]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=False)
    shown = os.read(ours, 1 << 20).decode(errors="replace")
    os.close(ours), os.close(theirs)
    assert "━" in shown and "0/1" in shown
    assert "[red]" in shown and "\x1b]0;" not in shown
