"""What `apply`, `undo` and `runs` make of a patch, by the files as they are."""

import time

import pytest

from devassist.events.types import RunEnded
from devassist.journal.run_record import RunRecord
from devassist.project.patch import Change, FileState
from devassist.result import Result, Status
from devassist.session.apply_undo import apply_recorded, undo_recorded
from devassist.session.run_list import row_of
from support.journals import add_events
from support.projects import BUGGY, FIXED, lay_out, tree

MEND = Change("stats.py", FileState(BUGGY.encode(), 0o644), FileState(FIXED.encode(), 0o644))
NOTES = Change("docs/notes.md", None, FileState(b"Notes.\n", 0o644))


@pytest.fixture
def kept(project):
    def write(*patch, has_ended=True):
        record = RunRecord.create()
        start = {"version": 1, "command": "fix", "request": None, "model": "offline"}
        add_events(
            record, {"type": "run_started", "time": time.time(), "project": str(project)} | start
        )
        record.save_patch(project, patch)
        if has_ended:
            result = Result(status=Status.FIXED, reason="tests_pass", summary="")
            record.note(RunEnded(result=result))
        return record

    return write


def apply(record):
    return apply_recorded(record.id, lambda _: None)


def undo(record):
    return undo_recorded(record.id, lambda _: None)


@pytest.mark.parametrize("lines", [0, 1, 2])
def test_undo_needs_no_journal(lines, project, kept):
    (project / "docs").mkdir()
    before, record = tree(project), kept(MEND, NOTES)
    apply(record)
    journal = record.folder / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:lines]))
    assert undo(record).applied and tree(project) == before


def test_a_run_with_no_end_and_no_receipt_is_undone_only_if_its_patch_is_in(project, kept):
    record = kept(MEND, has_ended=False)
    assert "changed nothing" in undo(record).summary
    lay_out(project, {"stats.py": FIXED})
    assert undo(record).applied and (project / "stats.py").read_text() == BUGGY


def test_a_patch_that_was_found_in_place_is_not_this_runs_to_undo(project, kept):
    first, second, larger = kept(MEND), kept(MEND), kept(MEND, NOTES)
    apply(first)
    assert not apply(second).applied and undo(second).exit_code == 2
    assert apply(larger).applied
    assert larger.id in undo(first).summary
    assert undo(larger).changed == [NOTES.path]
    assert (project / "stats.py").read_text() == FIXED
    assert undo(first).applied


def test_a_patch_that_another_run_put_back_is_that_runs(project, kept):
    first, second = kept(MEND), kept(MEND)
    apply(first)
    lay_out(project, {"stats.py": BUGGY})
    apply(second)
    assert not apply(first).applied and undo(first).exit_code == 7
    assert (project / "stats.py").read_text() == FIXED


@pytest.mark.parametrize(
    ("text", "fate"),
    [(BUGGY, "undone"), (f"{BUGGY}# Mine.\n", "undone"), (f"{FIXED}# Mine.\n", "applied")],
)
def test_the_files_say_whether_it_is_applied(text, fate, project, kept):
    apply(record := kept(MEND))
    lay_out(project, {"stats.py": text})
    assert row_of(record).patch == fate


def test_a_change_of_mode_alone_is_applied_and_undone(project, kept):
    before = tree(project)
    record = kept(MEND._replace(after=MEND.before._replace(mode=0o755)))
    assert row_of(record).patch == "waiting"
    assert apply(record).applied and tree(project) != before
    assert undo(record).applied and tree(project) == before
