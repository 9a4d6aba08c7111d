"""A finished job is run again once its project has changed, but not for the batch's own work."""

import os
import time

from devassist.batch.changes import ProjectChanges
from devassist.events.types import RunStarted
from devassist.journal.run_record import RunRecord
from devassist.project.patch import Change, FileState
from support.projects import lay_out


def finished(project, began, before, after):
    """The row of a job that changed `a.py`."""
    record = RunRecord.create()
    record.append(RunStarted(project=str(project), time=began))
    record.save_patch(project, (Change("a.py", FileState(before, 0o644), FileState(after, 0o644)),))
    return {"run": record.id, "applied": True, "job": {"path": str(project)}}


def test_only_what_the_batch_did_not_write_is_a_change(tmp_path):
    project, began = lay_out(tmp_path / "p", {"a.py": "3", "b.py": ""}), time.time() - 60
    os.utime(project / "b.py", (began - 9, began - 9))
    rows = [finished(project, began + 1, b"2", b"3"), finished(project, began, b"1", b"2")]

    def changed(files):
        lay_out(project, files)
        return list(map(ProjectChanges(rows, [project / "results.jsonl"]).has_changed, rows))

    assert changed({"results.jsonl": "{}"}) == [False, False]
    assert changed({"a.py": "2"}) == [True, True]
    assert changed({"a.py": "3"}) == [False, False]
    assert changed({"b.py": "new"}) == [True, True]
    assert not ProjectChanges([], []).has_changed(rows[0] | {"run": "pruned"})
