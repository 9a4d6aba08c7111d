"""A model's key in a project's file is neither sent nor stored, and the file keeps it."""

import base64
import contextlib
import re

import pytest

from devassist import UsageError
from devassist.journal import snapshots
from devassist.journal.run_record import RunRecord
from devassist.project.patch import Change, FileState
from devassist.util.key_stand_ins import StandIns, across_chunks, stand_in_for
from support.projects import BUGGY, FIXED, lay_out
from support.scripted import FINISH, call, write

KEY = "sk-made-up-0123456789abcdefghij"
LINE = f"KEY = '{KEY}'\n"


@pytest.fixture
def stored(tmp_path, project, events):
    def everything():
        found = [path.read_bytes() for path in tmp_path.glob("home/**/*") if path.is_file()]
        for word in re.findall(rb"[A-Za-z0-9+/=]{24,}", b" ".join(found)):
            with contextlib.suppress(ValueError):
                found.append(base64.b64decode(word))
        for event in events("snapshot"):
            found += snapshots.load(event["digest"], project, project)[1]
        return b"".join(found)

    return everything


def test_a_file_keeps_a_key_that_was_changed_in_mid_run(
    project, fix, result_of, stored, monkeypatch
):
    def rewrite():
        shown = fix.model.results[0].splitlines(keepends=True)[0].removeprefix("   1 ")
        return [write("stats.py", shown + FIXED)]

    file = lay_out(project, {"stats.py": LINE + BUGGY}) / "stats.py"
    monkeypatch.setenv("DEVASSIST_API_KEY", KEY)
    read = call("get_file_content", file_path="stats.py")
    fix(project, read, rewrite, FINISH, request=f"with {KEY}", max_iterations=1)
    monkeypatch.setenv("DEVASSIST_API_KEY", "sk-another-0123456789")
    result = result_of("resume", "--max-iterations", 5)
    assert result["status"] == "fixed" and file.read_text() == LINE + FIXED
    assert KEY not in fix.model.everything_sent + str(result) and KEY.encode() not in stored()
    monkeypatch.delenv("DEVASSIST_API_KEY")
    assert result_of("undo")["exit"] == 0 and file.read_text() == LINE + BUGGY
    assert result_of("apply")["exit"] == 0 and file.read_text() == LINE + FIXED
    for _ in ("with the key in the file", "with the key nowhere"):
        assert result_of("replay")["summary"].endswith(f"same result as run {result['run']}.")
        file.write_text("")


def test_a_patch_that_removed_the_key_needs_it_exported(project, monkeypatch):
    patch = (Change("stats.py", FileState(LINE.encode(), 0o644), FileState(b"", 0o644)),)
    record = RunRecord.create()
    record.stand_ins = StandIns([KEY])
    record.save_patch(project, patch)
    with pytest.raises(UsageError, match=r"key in stats\.py.*export that key"):
        RunRecord(record.id).load_patch()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert RunRecord(record.id).load_patch() == (project, patch)


def test_part_of_a_key_is_hidden_too():
    stand_ins, clipped = StandIns([KEY, "anything"]), f"anything {KEY[:20]}...{KEY[-17:]}"
    hidden = stand_ins.hide(clipped)
    assert hidden == f"anything {stand_in_for(KEY)[:20]}...{stand_in_for(KEY)[-17:]}"
    assert stand_ins.reveal(hidden) == clipped


def test_a_key_across_two_chunks_is_hidden():
    chunks = across_chunks(StandIns([KEY]).hide_bytes, [LINE[:20].encode(), LINE[20:].encode()])
    assert b"".join(chunks).decode() == LINE.replace(KEY, stand_in_for(KEY))
