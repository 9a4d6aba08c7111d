import signal

import pytest

import devassist
from support.projects import BUGGY, FIXED, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, Fault, call, shell, write

READ = call("get_file_content", file_path="test_stats.py")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_goes_on_with_its_edits_and_history(stop, project, waiting, result_of):
    lay_out(project, {"old.txt": "To go.\n"})
    process, model = waiting([READ, FIX, shell("mv old.txt new.txt")], then=[FINISH])
    assert "no run in this folder can be resumed" in result_of("resume")["summary"]
    (row,) = result_of("runs")["runs"]
    assert row["status"] == "running"
    assert "still going" in result_of("resume", row["run"])["summary"]
    process.send_signal(stop)
    process.wait()

    result = result_of("resume")
    assert (result["exit"], result["run"], result["iterations"]) == (0, row["run"], 2)
    assert result["changed"] == ["new.txt", "old.txt", "stats.py"]
    assert result["usage"]["output_tokens"] == 20
    before, after = (request["messages"] for request in model.requests[1:])
    assert after[:-1] == before[:-1] and after[-1]["content"].startswith(before[-1]["content"])
    assert (project / "stats.py").read_text() == FIXED


@pytest.mark.parametrize(
    "last_event",
    [{"type": "model_call"}, {"type": "tool_started"}, {"type": "verification"}],
    ids=lambda event: event["type"],
)
def test_no_finished_call_is_paid_for_again(last_event, project, fix, cut, result_of):
    first = fix(project, READ, [FIX, FINISH], dry_run=True)
    cut(**last_event)
    result = result_of("resume")
    assert (result["status"], result["patch"], result["iterations"]) == ("fixed", first.patch, 2)
    assert len(fix.model.requests) == 2 and not result["applied"]


def test_a_kill_while_the_patch_goes_in(project, fix, cut, result_of):
    first = fix(project, [FIX, FINISH])
    cut(type="applying")
    result = result_of("resume")
    assert (result["status"], result["patch"], result["applied"]) == ("fixed", first.patch, True)
    assert result_of("undo")["exit"] == 0
    assert (project / "stats.py").read_text() == BUGGY


def test_each_resume_has_the_same_limit_afresh_and_the_whole_replays(project, fix, result_of, cli):
    steps = [shell("echo 1"), shell("echo 2"), [FIX, FINISH]]
    assert fix(project, *steps, max_iterations=1).reason == "max_iterations"
    assert "devassist resume" in cli("resume").stdout
    result = result_of("resume")
    assert (result["status"], result["iterations"]) == ("fixed", 3)
    assert "has ended (fixed)" in result_of("resume", result["run"])["summary"]
    assert "gave the same result" in result_of("replay")["summary"]
    assert len(fix.model.requests) == 3


def test_the_best_patch_outlives_the_pause(project, fix, result_of):
    lay_out(project, {"test_more.py": "import stats\n\ndef test_x():\n    assert stats.X\n"})
    fix(project, [FIX, FINISH], write("stats.py", "broken"), max_iterations=2)
    fix.model.steps = [GIVE_UP]
    result = result_of("resume")
    assert result["status"] == "partial" and "+    return sum(values) / len" in result["patch"]


def test_a_changed_project_is_named_and_is_what_the_proof_runs_on(project, fix, result_of):
    assert fix(project, FIX, Fault(401), FINISH).status == "provider_error"
    lay_out(project, {"test_new.py": "def test_new():\n    pass\n"})
    result = result_of("resume")
    assert result["warnings"] == ["The project changed after the run began: test_new.py."]
    assert result["tests"]["after"] == {"passed": 3, "failed": 0, "skipped": 0}
    assert "the user changed test_new.py" in fix.model.results[-1]


def test_a_file_that_both_changed_is_a_conflict_until_it_is_put_back(project, fix, result_of):
    fix(project, FIX, Fault(401), FINISH)
    before = tree(lay_out(project, {"stats.py": BUGGY + "# Mine.\n"}))
    assert result_of("resume")["exit"] == 7
    assert tree(project) == before
    lay_out(project, {"stats.py": BUGGY})
    assert result_of("resume")["status"] == "fixed"


def test_another_model_starts_from_a_briefing_with_the_edits(project, fix, script, result_of):
    fix(project, FIX, Fault(401))
    other = script(FINISH)
    result = result_of("resume", "--model", "chat:other", "--base-url", other.url)
    assert (result["status"], result["model"]) == ("fixed", "chat:other")
    assert len(other.requests[0]["messages"]) == 2 and "edits are in place" in other.briefing


def test_todos_and_settings_are_the_runs_own(project, script, result_of, monkeypatch):
    done = call("mark_complete", index=1, completion_notes="Done.")
    model = script(call("create_todos", descriptions=["Look"]), [done, FINISH])
    devassist.run(project, "look", max_iterations=1, **model.options)
    monkeypatch.setenv("DEVASSIST_MODEL", "offline")
    assert result_of("resume")["status"] == "done"


def test_the_hosts_value_never_stands_in_for_one_that_was_given(
    project, fix, result_of, monkeypatch
):
    fix(project, READ, [shell("echo $DATABASE"), FIX], max_iterations=1, env=["DATABASE=test"])
    monkeypatch.setenv("DATABASE", "live")
    assert "--env DATABASE was not recorded" in result_of("resume")["summary"]
    assert result_of("resume", "--env", "DATABASE=test")["status"] == "fixed"


def test_a_journal_with_a_checkpoint_missing_is_refused(project, fix, journal, result_of):
    fix(project, READ, max_iterations=1)
    lines = journal().read_text().splitlines(keepends=True)
    journal().write_text("".join(line for line in lines if '"number": 1,' not in line))
    assert "is damaged" in result_of("resume")["summary"]


def test_a_secret_is_not_recorded_and_its_mark_reaches_no_file(
    project, fix, cut, journal, result_of, monkeypatch
):
    url, key = 'db://u:"hunter2"@host', "sk-0123456789"
    monkeypatch.setenv("DEVASSIST_API_KEY", key)
    turns = write("key.txt", key), [write("url.txt", url), FIX, FINISH]
    fix(project, *turns, request=f"with {url}", env=[f"DB_URL={url}"], dry_run=True)
    assert "hunter2" not in journal().read_text() and key not in journal().read_text()
    assert result_of("replay", "--env", f"DB_URL={url}")["exit"] == 0
    cut(type="checkpoint", phase="act", number=1)
    fix.model.steps = turns[1:]
    changed = result_of("resume", "--env", f"DB_URL={url}")["changed"]
    assert changed == ["key.txt", "stats.py", "url.txt"]
    cut(type="model_call")
    assert f"+{url}\n" in result_of("resume", "--env", f"DB_URL={url}")["patch"]


def test_a_review_stands_only_for_the_question_that_it_answered(project, fix, cut, result_of):
    approve = call("submit_review", approved=True, reason="Fine.")
    fix(project, [FIX, FINISH], approve, critic="chat:judge", dry_run=True)
    for flags, requests in ([], 2), (["--accept", "Has notes"], 3):
        cut(type="model_call")
        assert result_of("resume", *flags)["status"] == "fixed"
        assert len(fix.model.requests) == requests


def test_a_patch_that_the_run_gave_up_is_not_kept_and_an_applied_one_ends_it(
    project, fix, cut, result_of
):
    run = fix(project, write("stats.py", "bad = 1\n"), Fault(400)).run
    cut(type="model_started")
    assert [result_of(c, run)["exit"] for c in ("apply", "resume", "undo")] == [0, 2, 0]
    fix.model.steps = [[write("stats.py", BUGGY), GIVE_UP]]
    assert result_of("resume", run)["changed"] == []
    assert "made no patch" in result_of("apply", run)["summary"]
