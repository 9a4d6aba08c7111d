"""Git's log and blame, as a model is shown them."""

import re
import shutil
from contextlib import closing, contextmanager

import pytest

import devassist
from devassist.project.git_history import GitHistory, has_history
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.session.replay import replay_run
from devassist.util.errors import ToolError
from support.projects import commit_all, git, lay_out
from support.scripted import call


def commit(root, subject, files):
    lay_out(root, files)
    git(root, "add", "-f", "--all")
    git(root, "commit", "-qm", subject)


@contextmanager
def history_of(project, root, exclude=(), keys=()):
    with closing(Snapshot(scan(project, root, exclude, (), print))) as snapshot:
        yield GitHistory(snapshot, exclude, keys)


def undated(text):
    return re.sub(r"(?m)^[0-9a-f]{10} [\d-]{10} ", "", text).split("\n")


def test_blame_tells_commits_from_the_users_edits_and_the_models(tmp_path):
    root = commit_all(lay_out(tmp_path / "r", {"my app/é.py": "a\nb\nc\n", "top.py": ""}))
    commit(root, "Change b", {"my app/é.py": "a\nB\nc\nold-password\n"})
    commit(root, "Elsewhere", {"top.py": "x"})
    lay_out(root, {"my app/é.py": "\ufeffuser\r\na\r\nB\r\nc\r\n"})
    with history_of(root / "my app", root) as history:
        assert undated(history.log(".")) == ["Change b", "  é.py", "Start", "  é.py, ../top.py"]
        assert undated(history.log("../top.py"))[:2] == ["Elsewhere", "  ../top.py"]
        blame = history.blame("é.py", "user\na\nB\nc\nold-password\n", 1, None)
        assert undated(blame) == [
            *("(not committed)", "   1 user", "Start", "   2 a", "Change b", "   3 B"),
            *("Start", "   4 c", "(edited in this run)", "   5 old-password"),
        ]
        assert undated(history.blame("é.py", "B\nc\n", 1, 1)) == ["Change b", "   1 B"]
        with pytest.raises(ToolError, match="has 2 lines"):
            history.blame("é.py", "B\nc\n", 3, None)


def test_nothing_withheld_and_no_old_text_shows(tmp_path):
    root = commit_all(lay_out(tmp_path / "r", {"a.py": "key = 'canary'\n", ".gitignore": "*.log"}))
    commit(root, "Set the password to canary", {".env": "canary", "a.py": "key = 1\n"})
    commit(root, "Only canary", {"private/canary.txt": "canary"})
    commit(root, "Add canary", {"private/gone": "moved\n", "a.py": "key = 2\n"})
    git(root, "mv", "private/gone", "b.py")
    commit(root, "Move canary", {})
    subject = "Read .env, canary.log, private/x, canary-key and ghp_canary0123456789abc in a.py"
    commit(root, subject, {"a.py": "key = 3\n"})
    lay_out(root, {"canary.log": ""})
    with history_of(root, root, ("private/",), ["canary-key"]) as history:
        shown = history.log(".") + history.blame("b.py", "moved\n", 1, None)
        assert not re.search(r"canary|\.env|private|gone", shown)
        assert "Read [withheld], [withheld]" in shown and "in a.py" in shown and "Start" in shown
        for path in (".env", "private", "private/canary.txt", "canary.log", "absent", "*", ".."):
            with pytest.raises(ToolError, match="no history"):
                history.log(path)
            with pytest.raises(ToolError, match="no history"):
                history.blame(path, "x", 1, None)


def test_nothing_that_the_repository_names_is_run_and_names_stay_text(tmp_path):
    names = ["--output=ran", ":(top)b.py", "$(touch ran)", "*.py"]
    files = dict.fromkeys(names, "a\n") | {"b.py": "", ".gitattributes": "* filter=x diff=x"}
    root = commit_all(lay_out(tmp_path / "r", files))
    commit(root, "Only b", {"b.py": "b\n"})
    signed = git(root, "cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n", 1
    )
    lay_out(tmp_path, {"signed": signed, "canary": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    name = git(root, "hash-object", "-w", "-t", "commit", tmp_path / "signed").strip()
    git(root, "update-ref", "HEAD", name)
    (tmp_path / "canary").chmod(0o755)
    keys = "core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.textconv diff.x.command"
    for key in (*keys.split(), "diff.external", "gpg.program", "blame.ignoreRevsFile"):
        git(root, "config", key, tmp_path / "canary")
    git(root, "config", "log.showSignature", "true")
    with history_of(root, root) as history:
        assert undated(history.log("b.py"))[0] == "Only b"
        for name in names:
            assert undated(history.log(name))[0] == "Start"
            assert undated(history.blame(name, "new\na\n", 2, 2)) == ["Start", "   2 a"]
    assert not list(tmp_path.rglob("ran"))


def test_a_repository_with_no_commit_has_no_history(tmp_path):
    assert not has_history(tmp_path)
    git(tmp_path, "init", "-q")
    assert not has_history(tmp_path)


@pytest.mark.slow
def test_a_replay_needs_no_repository_and_without_one_no_history_is_offered(project, script):
    blame = call("git_history", path="./stats.py", start_line=2)
    model = script(
        [call("delegate", task="Since when?"), blame], call("git_history"), "Ever.", "So."
    )
    run = devassist.ask(commit_all(project), "Why?", **model.options).run
    assert undated(model.results[-1])[0] == "Start" and "   2     return" in model.results[-1]
    shutil.rmtree(project / ".git")
    assert replay_run(run, {}).summary.endswith(f"the same result as run {run}.")
    model = script("So.")
    devassist.ask(project, "Why?", **model.options)
    assert "git_history" not in model.everything_sent + str(model.requests[0]["tools"])
