"""One session, sent a second message."""

import pytest

from devassist import UsageError
from devassist.events.bus import Events
from devassist.journal.run_record import RunRecord
from devassist.session.replay import replay_run
from devassist.session.session import Session
from devassist.session.setup import Assignment
from devassist.settings.sources import load_settings
from support.projects import BUGGY
from support.scripted import FINISH, FIX, write


def session_on(project, model, command="fix", request=None, **options):
    settings = load_settings(model.options | options, project, project, pytest.fail)
    return Session.open(Assignment(command, project, project, request), settings, Events())


def test_it_goes_on_with_its_history_and_its_patch(project, script):
    model, record = script([FIX, FINISH], [write("NOTES.md", "Why."), FINISH]), RunRecord.create()
    with session_on(project, model, dry_run=True) as session, record.held():
        first = session.send(record)
        second = session.send(record, "note why in NOTES.md")
    assert (first.status, first.changed) == ("fixed", ["stats.py"])
    assert (second.status, second.changed, second.iterations) == (
        "fixed",
        ["NOTES.md", "stats.py"],
        2,
    )
    before, after = (request["messages"] for request in model.requests)
    assert after[: len(before)] == before and "note why in NOTES.md" in after[-1]["content"]
    assert (project / "stats.py").read_text() == BUGGY
    assert "gave the same result" in replay_run(record.id, {}).summary


def test_a_second_question_hears_the_first_answer(project, script):
    model, record = script("The divisor.", "Line 2."), RunRecord.create()
    with session_on(project, model, "ask", "What is wrong?") as session, record.held():
        answers = [session.send(record, message).summary for message in (None, "Where?")]
    assert answers == ["The divisor.", "Line 2."]
    roles = [message["role"] for message in model.requests[1]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]


def test_an_applied_patch_is_not_built_on(project, script):
    record = RunRecord.create()
    with session_on(project, script([FIX, FINISH])) as session, record.held():
        assert session.send(record).applied
        with pytest.raises(UsageError, match="undo it"):
            session.send(record, "and more")
