"""What a replay takes from the journal for a tool that it cannot run again."""

from devassist.agent.actor import HASTY, RecordedCalls
from devassist.events.types import (
    EditsRecorded,
    FeedbackGiven,
    RunStarted,
    SnapshotStored,
    ToolEnded,
    ToolStarted,
)
from devassist.journal.reader import read_events
from devassist.journal.run_record import RunRecord

SEARCH = "find_small_fix"


def test_a_call_with_bad_arguments_does_not_take_the_next_calls_result():
    calls = RecordedCalls(
        [
            ToolEnded(name=SEARCH, decision="cut_off", result="Cut off.", is_error=True),
            ToolEnded(name=SEARCH, decision="invalid", result="Bad arguments.", is_error=True),
            ToolEnded(name=SEARCH, result="Timed out.", is_error=True),
        ]
    )
    assert calls.play(SEARCH, None) == ("Bad arguments.", True, "invalid")
    assert calls.play(SEARCH, None) == ("Timed out.", True, "allowed")
    assert calls.play(SEARCH, None) is None


def test_a_replay_turns_a_claim_away_only_if_its_record_did():
    failed = ToolEnded(name="edit_file", scope="write", is_error=True)
    assert RecordedCalls([failed]).let_every_claim_stand
    assert not RecordedCalls([failed, FeedbackGiven(text=HASTY)]).let_every_claim_stand
    assert not RecordedCalls().let_every_claim_stand


def test_a_searchs_doubt_outlasts_an_event_from_another_thread(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVASSIST_HOME", str(tmp_path))
    record = RunRecord.create()
    record.save_patch(tmp_path, ())
    for event in (
        RunStarted(model="offline"),
        ToolStarted(name=SEARCH),
        EditsRecorded(changes=[], doubt="it removes a statement"),
        SnapshotStored(digest="0"),
        ToolEnded(name=SEARCH),
    ):
        record.append(event)
    edits = [event for event in read_events(record) if isinstance(event, EditsRecorded)]
    assert [each.doubt for each in edits] == ["it removes a statement"]
