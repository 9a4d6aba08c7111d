from contextlib import closing

from devassist.project.git_changes import earlier_texts
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from support.projects import commit_all, git, lay_out


def earlier(project, root, exclude=()):
    with closing(Snapshot(scan(project, root, exclude, (), print))) as snapshot:
        return earlier_texts(snapshot)


def test_uncommitted_changes_come_first_and_then_the_last_commit(tmp_path):
    files = {
        "app/a.py": "a = 1\n",
        "app/café.py": "b = 1\n",
        "app/crlf.py": "c = 1\n",
        "other.py": "",
    }
    root, project = lay_out(tmp_path / "r", files), tmp_path / "r/app"
    assert earlier(project, root) == {}
    commit_all(root)
    lay_out(root, {"app/crlf.py": "c = 1\r\n", "app/new.py": "", "other.py": "x"})
    assert earlier(project, root) == {}
    lay_out(root, {"app/a.py": "a = 2\n"})
    git(root, "commit", "-qm", "Next", "app/a.py")
    assert earlier(project, root) == {"a.py": "a = 1\n"}
    lay_out(root, {"app/café.py": "b = 2\n"})
    assert earlier(project, root) == {"café.py": "b = 1\n"}
    assert earlier(project, root, ("*.py",)) == {}


def test_nothing_that_the_repository_names_is_run(tmp_path, monkeypatch):
    root = commit_all(
        lay_out(tmp_path / "r", {"a.py": "a = 1\n", ".gitattributes": "* filter=x diff=x"})
    )
    canary = (
        lay_out(root, {"bin/git": f"#!/bin/sh\ntouch {tmp_path}/ran\n", "a.py": ""}) / "bin/git"
    )
    canary.chmod(0o755)
    for key in (
        "core.fsmonitor",
        "core.pager",
        "filter.x.smudge",
        "filter.x.clean",
        "diff.x.textconv",
    ):
        git(root, "config", key, canary)
    monkeypatch.setenv("PATH", str(canary.parent), prepend=":")
    assert earlier(root, root) == {"a.py": "a = 1\n"}
    assert not (tmp_path / "ran").exists()
