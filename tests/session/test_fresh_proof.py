"""A project that changes during the run has the patch proven again."""

import os
import time
from contextlib import closing

import pytest

import devassist
from devassist.events.types import Verified
from devassist.journal.proof_basis import may_be_read
from devassist.journal.run_record import RunRecord
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.session import reproof
from devassist.session.apply_undo import apply_recorded
from devassist.session.project_settings import (
    changed_project_settings,
    with_changed_project_settings,
)
from devassist.session.start import execute
from devassist.settings.schema import Settings
from support.projects import BUGGY, FIXED, lay_out
from support.scripted import FINISH, FIX

RELIES_ON_THE_BUG = "from stats import mean\n\n\ndef test_old():\n    assert mean([4]) == 2\n"


def saving(project, files):
    return lambda: lay_out(project, files) and [FIX, FINISH]


def test_a_patch_is_not_proven_under_settings_that_changed(project, fix):
    narrow = {"devassist.toml": "test = 'python -m pytest test_stats.py'"}
    lay_out(project, narrow | {".gitignore": "*.toml", "test_old.py": RELIES_ON_THE_BUG})
    result = fix(project, saving(project, {"devassist.toml": "test = 'python -m pytest'"}))
    assert (result.exit_code, result.reason, result.applied) == (7, "project_changed", False)
    record, old = RunRecord(result.run), Settings(test="python -m pytest test_stats.py")
    resumed = with_changed_project_settings(old, record, project, project, {})
    assert resumed.test == "python -m pytest"
    assert changed_project_settings(record, project, project, Settings(test="by flag")) == []


@pytest.mark.parametrize(
    ("path", "code", "is_read"),
    [
        ("rates.csv", {"tax.py": "open('rates.csv')"}, True),
        ("data/a.txt", {"tax.py": "os.listdir('data')"}, True),
        ("a.jsonl", {"test_a.py": "glob('*.jsonl')"}, True),
        ("app.log", {"test_a.py": "open('app.log')"}, True),
        ("app.log", {"server.py": "open('app.log', 'a')"}, False),
        ("metrics.csv", {"README.md": "See metrics.csv"}, False),
    ],
)
def test_a_file_that_tests_may_read_is_no_log(project, path, code, is_read):
    lay_out(project, code | {path: path})
    with closing(Snapshot(scan(project, project, (), (), print))) as snapshot:
        assert may_be_read(path, snapshot) is is_read


def test_an_unrelated_save_is_proven_with_no_model_call(project, fix, result_of):
    result = fix(project, saving(project, {"test_new.py": "def test_new():\n    pass\n"}))
    assert (result.status, result.applied, result.tests.after.passed) == ("fixed", True, 3)
    assert len(fix.model.requests) == 1 and "test_new.py" in result.warnings[0]
    replayed = result_of("replay", result.run)
    assert replayed["exit"] == 0 and "differed" not in replayed["summary"]


@pytest.mark.parametrize("command", [devassist.fix, devassist.run])
def test_a_patch_that_breaks_what_was_saved_is_kept_out(command, project, script):
    model = script(saving(project, {"test_old.py": RELIES_ON_THE_BUG}))
    result = command(project, "Mend test_stats.py::test_mean", **model.options)
    assert (result.exit_code, result.reason, result.changed) == (7, "project_changed", ["stats.py"])
    assert result.tests.broken == ["test_old.py::test_old"]
    assert (project / "stats.py").read_text() == BUGGY


@pytest.mark.parametrize(("name", "status"), [("server.log", "fixed"), ("more.py", "unverified")])
def test_only_a_log_may_keep_growing(name, status, project, script, monkeypatch):
    def grow(event):
        if isinstance(event, Verified):
            with open(project / name, "a") as file:
                file.write("# More.\n")

    monkeypatch.setattr(reproof, "MOST_PROOFS", 1)
    result = execute("fix", project, None, script([FIX, FINISH]).options, [grow])
    assert (result.status, result.applied) == (status, status == "fixed")


def test_a_kept_patch_is_stale_by_content_and_not_by_time(project, fix):
    notes = lay_out(project, {"notes.md": "one", "gone.md": "", "touched.md": ""}) / "notes.md"
    run = fix(project, [FIX, FINISH], dry_run=True, patch=str(project / "fix.patch")).run
    was = notes.stat()
    notes.write_text("two")
    os.utime(notes, ns=(was.st_atime_ns, was.st_mtime_ns))
    os.utime(project / "touched.md", (time.time() + 9,) * 2)
    (project / "gone.md").unlink()
    warnings = []
    assert apply_recorded(run, warnings.append).warnings == warnings
    assert "(gone.md, notes.md), so the patch is not proven" in warnings[0]
    assert (project / "stats.py").read_text() == FIXED
