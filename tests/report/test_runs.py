"""Reports of real runs."""

import json
import shutil

import pytest

import devassist
from devassist.journal.index import find_run
from support.journals import stored_events
from support.projects import BUGGY, FIXED
from support.scripted import FINISH, FIX, GIVE_UP, Fault, Turn, call, write


def used(input_tokens, output_tokens):
    return {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}


@pytest.mark.ranks
def test_a_fix_is_reported_after_its_project_is_gone(project, fix, reports, tmp_path):
    result = fix(project, [call("locate_fault"), FIX], FINISH)
    shutil.rmtree(project)
    markdown, page = reports(result.run)
    assert markdown.startswith("## ✅ DevAssist: Fixed") and "The patch was applied." in markdown
    assert result.patch in markdown
    assert "| Before | 1 | 1 |\n| After | 2 | 0 |" in markdown
    assert "1. stats.py:2 (patched)  return sum(values) / (len(values) + 1)" in markdown
    for text in (markdown, page):
        assert "test_stats.py::test_mean" in text and "It divided by one too many." in text
        assert "write_file" in text and "final check" in text
        assert str(tmp_path) not in text
    [ranking] = [e for e in stored_events(find_run(result.run)) if e["type"] == "suspects"]
    assert (ranking["revision"], ranking["excerpts"][0]["path"]) == (0, "stats.py")


def test_each_turn_of_a_ladder_has_its_own_cost(project, script, reports, tmp_path):
    config = tmp_path / "config/devassist/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(
        '[prices]\n"chat:small" = {input = 1, output = 2}\n"chat:big" = {input = 10, output = 20}\n'
    )
    model = script(
        Turn(calls=[GIVE_UP], usage=used(3000, 100)),
        Turn(calls=[FIX, FINISH], usage=used(4000, 200)),
    )
    result = devassist.fix(project, model="chat:small,chat:big", base_url=model.url)
    markdown, page = reports(result.run)
    assert "| 1 | 3,000 | 0 | 100 | 3,100 | `$0.0032` |" in markdown
    assert "| 2 | 4,000 | 0 | 200 | 4,200 | `$0.0440` |" in markdown
    for text in (markdown, page):
        assert "chat:small → chat:big" in text and "since chat:small gave up" in text
        assert "$0.0472" in text


def test_an_answer_has_no_tests_and_no_patch(project, script, reports):
    result = devassist.ask(project, "What is wrong?", **script("The divisor.").options)
    markdown, page = reports(result.run)
    assert "### Question" in markdown and "### Answer\n\n```text\nThe divisor." in markdown
    assert "Cost `unknown`" in markdown
    assert "### Tests" not in markdown and 'id="patch"' not in page


def test_a_task_lists_the_files_that_it_adds(project, script, reports):
    model = script([write("my notes.txt", "one\ntwo"), FINISH])
    markdown, page = reports(devassist.run(project, "Take notes", **model.options).run)
    assert "DevAssist: Done" in markdown and "### Task" in markdown and "1 file, +2 -0" in markdown
    assert "<code>my notes.txt</code>" in page and "No newline at end of file" in page


def test_a_clean_run_is_the_default_of_its_folder(project, cli):
    (project / "stats.py").write_text(FIXED)
    run = devassist.fix(project).run
    done = cli("report", cwd=project)
    assert (done.returncode, done.stderr) == (0, "")
    assert "DevAssist: Clean" in done.stdout and run in done.stdout
    assert "| Before | 2 | 0 |" in done.stdout and "After" not in done.stdout
    assert cli("report", "--output", "RUN.MD", cwd=project).stdout == ""
    assert (project / "RUN.MD").read_text("utf-8") == done.stdout


def test_a_patch_that_was_never_checked_is_not_shown_as_tested(project, fix, reports, cli):
    result = fix(project, FIX, Fault(401))
    markdown, page = reports(result.run)
    assert "DevAssist: Provider error" in markdown and "| After" not in markdown
    assert "| Last measured, unchecked | 2 | 0 |" in markdown and "Still failing" not in page
    assert "is not proven" in page and f"devassist apply {result.run}" in page
    assert cli("apply", result.run).returncode == 0
    assert "applied later" in reports(result.run)[0]
    (project / "stats.py").write_text(BUGGY)
    assert "no longer holds it" in reports(result.run)[0]


def test_a_run_that_could_not_start_says_why(tmp_path, reports):
    (tmp_path / "cwd/empty").mkdir()
    result = devassist.fix("empty")
    markdown, page = reports(result.run)
    assert "DevAssist: Environment error" in markdown and result.reason in page


def test_a_run_killed_at_any_point_is_reported(project, fix, reports):
    run = fix(project, [FIX, FINISH]).run
    journal = find_run(run).folder / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        journal.write_text("".join(lines[:kept]) + lines[kept][:25])
        markdown, page = reports(run)
        assert "DevAssist: Unfinished" in markdown and "was killed" in page
        was_in_a_call = json.loads(lines[kept - 1])["type"] == "tool_started"
        assert ("gave no result" in markdown) == was_in_a_call
    assert "Failing at the start" in markdown


@pytest.mark.parametrize("status", devassist.Status)
def test_every_status_has_a_verdict(status, record, reports):
    start = {"type": "run_started", "version": 1}
    markdown, _ = reports(record([start, {"type": "loop_complete", "result": {"status": status}}]))
    assert status.replace("_", " ") in markdown.partition("\n")[0].lower()
