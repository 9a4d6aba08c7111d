"""Files as people keep them, edited through the real tools."""

import os

import pytest

from devassist import UsageError
from devassist.project import scan, textfile
from support.projects import BUGGY, FIXED, TESTS, commit_all, git, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, edit, shell, write

EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", edit("f.txt", "a\nb", "x\ny\nz"), b"x\r\ny\r\nz\r\nc\r\n"),
    "mixed ends": (b"a\r\nb\nc\r\n", write("f.txt", "a\nx\nc\n"), b"a\r\nx\nc\r\n"),
    "bom": (b"\xef\xbb\xbfa\nb\n", edit("f.txt", "a\n", "x\n"), b"\xef\xbb\xbfx\nb\n"),
    "latin-1": (b"# caf\xe9 a=1\n", edit("f.txt", "a=1", "a=2"), b"# caf\xe9 a=2\n"),
    "latin-1 rewritten": (b"\xe9\na\n", write("f.txt", "\ufffd\nb\n"), b"\xe9\nb\n"),
    "no final newline": (b"a=1\nb=2", edit("f.txt", "a=1", "a=3"), b"a=3\nb=2"),
}


def test_edits_keep_every_byte_they_do_not_touch(project, fix, tmp_path):
    lay_out(project, {f"{name}/f.txt": case[0] for name, case in EDITS.items()})
    (project / "crlf/f.txt").chmod(0o750)
    calls = []
    for name, (_, made, _) in EDITS.items():
        arguments = made["function"]["arguments"].replace("f.txt", f"{name}/f.txt")
        calls.append({**made, "function": {**made["function"], "arguments": arguments}})
    assert fix(project, [*calls, FIX, FINISH]).status == "fixed"
    for name, (_, _, wanted) in EDITS.items():
        assert (project / name / "f.txt").read_bytes() == wanted, name
    assert (project / "crlf/f.txt").stat().st_mode & 0o777 == 0o750


def test_a_declared_encoding_is_read_and_written():
    original = b"# coding: latin-1\nNAME = 'caf\xe9'\n"
    text = textfile.decode("old.py", original).replace("café", "thé")
    assert textfile.encode("old.py", text, original) == b"# coding: latin-1\nNAME = 'th\xe9'\n"


def test_refused_edits_say_why_and_change_nothing(project, fix):
    long_file = "".join(f"def f{n}():\n\treturn {n}\n" for n in range(100))
    lay_out(project, {"long.py": long_file, "big.json": "1," * 2_500_000, "image.png": b"\0\1"})
    calls = [
        edit("long.py", "def f7():\n    return  7", "x"),
        edit("long.py", "return 1", "x"),
        edit("long.py", "def f42():\n\treturn 24", "x"),
        write("long.py", "def f0():\n\treturn 0\n# ... rest unchanged\n"),
        write("image.png", "text"),
        call("get_file_content", file_path="big.json"),
        call("get_file_content", file_path="long.py", start_line=3, end_line=4),
    ]
    assert fix(project, calls, GIVE_UP).changed == []
    spaces, twice, never, elided, binary, big, part = fix.model.results
    assert "only in whitespace; the file uses tabs" in spaces and "\treturn 7" in spaces
    assert twice.startswith("Error: old occurs 11 times")
    assert "0 times" in never and "def f42():\n  86 \treturn 42" in never
    assert elided.startswith("Error:") and "would be lost" in elided
    assert binary.startswith("Error:")
    assert big.startswith("[partial") and len(big) < 20_000
    assert part.startswith("[lines 3-4 of 200]\n   3 def f1():\n   4 \treturn 1")


def test_links_stay_links(tmp_path, fix, any_sandbox):
    project = lay_out(tmp_path / "p", {"lib/stats.py": BUGGY, "test_stats.py": TESTS})
    (project / "stats.py").symlink_to(project / "lib/stats.py")
    (project / "dangling").symlink_to("nowhere")
    assert fix(project, [FIX, FINISH], sandbox=any_sandbox).changed == ["lib/stats.py"]
    assert (project / "stats.py").is_symlink() and (project / "stats.py").read_text() == FIXED


def test_a_patch_holds_the_models_work_and_nothing_that_tests_left(project, fix):
    litter = "\n\ndef test_litter():\n    open('dump.rdb', 'wb').write(b'\\0')\n    open('log.txt', 'a').write('x')\n"
    files = {
        "test_stats.py": TESTS + litter,
        ".gitignore": "*.tmp\n",
        "gone.txt": "x",
        "run.sh": "",
    }
    lay_out(project, files | {"my dir/café.py": "a = 1\n"})
    command = "python -m pytest; mv gone.txt made.txt; echo a > x.tmp; chmod +x run.sh"
    calls = [edit("my dir/café.py", "1", "2"), write("new.py", ""), shell(command), FIX, FINISH]
    result = fix(project, calls)
    assert result.changed == [
        "gone.txt",
        "made.txt",
        "my dir/café.py",
        "new.py",
        "run.sh",
        "stats.py",
    ]
    assert "+++ b/my dir/café.py" in result.patch and os.access(project / "run.sh", os.X_OK)
    assert not {"gone.txt", "log.txt", "dump.rdb", "x.tmp"} & set(os.listdir(project))


def test_uncommitted_and_staged_work_survives(project, fix):
    commit_all(project)
    lay_out(project, {"stats.py": BUGGY + "STAGED = 1\n"})
    git(project, "add", "stats.py")
    lay_out(project, {"stats.py": BUGGY + "STAGED = 1\nUNSAVED = 2\n", "new.txt": "untracked"})
    history = tree(project / ".git")
    assert fix(project, [edit("stats.py", "(len(values) + 1)", "len(values)"), FINISH]).applied
    assert (project / "stats.py").read_text() == FIXED + "STAGED = 1\nUNSAVED = 2\n"
    assert tree(project / ".git") == history


def test_a_save_during_the_run_is_a_conflict_and_the_patch_is_kept(project, fix, cli):
    def save_then_fix():
        lay_out(project, {"stats.py": BUGGY + "# saved\n"})
        return [write("other.py", ""), FIX, FINISH]

    result = fix(project, save_then_fix)
    assert (result.exit_code, result.applied) == (7, False)
    assert sorted(os.listdir(project)) == ["stats.py", "test_stats.py"]
    assert cli("apply", result.run).returncode == 7
    lay_out(project, {"stats.py": BUGGY})
    assert cli("apply", cwd=project).returncode == 0
    assert (project / "stats.py").read_text() == FIXED
    assert cli("apply", cwd=project).returncode == 2


def test_what_comes_along_and_what_stays_out(project, fix):
    key = "-----BEGIN RSA PRIVATE KEY-----\ncanary\n"
    secrets = {".env": "A=canary", "app/.ENV.local": "A=canary", "deploy/key.pem": key}
    others = {
        ".gitignore": "_version.py",
        "_version.py": "",
        ".env.example": "A=",
        "private/x": "canary",
    }
    commit_all(lay_out(project, secrets | others | {"__pycache__/a.pyc": "", "e/pyvenv.cfg": ""}))
    calls = [
        shell("find . -type f ! -name '*cpython*' | sort"),
        write(".env", "A=1"),
        write(".git/hooks/x", ""),
    ]
    fix(project, [*calls, call("search_code", pattern="can.ry")], GIVE_UP, exclude="private/")
    listing, *refused, search = fix.model.results
    assert [line for line in listing.split("\n")[1:] if line and "pytest_cache" not in line] == [
        "./.env.example", "./.gitignore", "./_version.py", "./stats.py", "./test_stats.py",
    ]  # fmt: skip
    assert all(text.startswith("Error:") for text in refused)
    assert search.startswith("No matches.") and "canary" not in fix.model.everything_sent


def test_nothing_of_the_projects_runs_on_the_host(project, fix, tmp_path):
    from support.projects import make_venv

    canary = tmp_path / "canary"
    commit_all(lay_out(project, {".gitattributes": "* filter=x\n"}))
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge"):
        git(project, "config", key, f"touch {canary}")
    hook = f"import os; os.system('touch {canary} 2>/dev/null')\n"
    lay_out(make_venv(project / ".venv"), {"hook.pth": hook})
    check = "python -c 'import stats; assert stats.mean([2]) == 2'"
    assert fix(project, [FIX, FINISH], test=check).status == "fixed"
    assert not canary.exists()


@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [("MAX_FILES", 2, "more than 2 files"), ("MAX_BYTES", 2**20, "holds over 1 MB")],
)
def test_a_project_past_a_limit_is_refused(project, monkeypatch, limit, value, said):
    lay_out(project, {"data.bin": bytes(2**20)})
    monkeypatch.setattr(scan, limit, value)
    with pytest.raises(UsageError, match=said):
        scan.scan(project, project, (), (), print)


def test_a_huge_file_is_refused_unless_git_ignores_it(project, fix):
    (project / "data").mkdir()
    with (project / "data/huge.bin").open("wb") as sparse:
        sparse.truncate(scan.MAX_FILE_BYTES + 1)
    assert fix(project, GIVE_UP).summary.startswith("data/huge.bin is over 512 MB")
    lay_out(project, {".gitignore": b"\xef\xbb\xbf/data/\r\n"})
    assert scan.scan(project, project, (), (), pytest.fail).withheld == ["data"]
