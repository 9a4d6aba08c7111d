"""Git-ignored files are private, but for build products."""

import itertools
from contextlib import closing

import pytest

from devassist.journal import snapshots
from devassist.project import scan as scan_module
from devassist.project.ignore import IgnoreRules
from devassist.project.scan import repository_root, scan, unmatched
from devassist.project.snapshot import Snapshot
from support.projects import commit_all, git, lay_out
from support.scripted import FINISH, FIX, call, shell


def taken(project, root=None, mounts=()):
    with closing(Snapshot(scan(project, root or project, (), mounts, print))) as snapshot:
        return snapshot


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("*.txt", "!b/"),
        ("*\n!*/\n!*.py", ""),
        ("a/*\n!a/b/", "x.py"),
        ("a/**\n!a/b/\n!a/b/x.py", ""),
        ("b/\n!x.py", "!/b"),
        ("/x.txt\n**/b/*.p[xy]  \r\n", "*/"),
        ("a/**/x.*\n\\#y\n", "**/\n!b"),
        ("x.py/\n[!x]*\n!a\n!b", "/*\n!x.txt"),
        ("**\n!a", "!x.py\n[z-a]"),
    ],
)
def test_the_rules_agree_with_git(tmp_path, outer, inner):
    folders, names = ("", "a/", "a/b/", "b/", "a/b/a/"), ("x.py", "x.txt", "#y")
    files = dict.fromkeys(map("".join, itertools.product(folders, names)), "")
    root = lay_out(tmp_path / "r", files | {".gitignore": outer, "a/.gitignore": inner})
    git(root, "init", "-q")
    git(root, "add", "-f", "a/b/a/x.txt")
    ignored = set(git(root, "ls-files", "-oi", "--exclude-standard").split()) & files.keys()
    assert set(filter(IgnoreRules(root, root).ignored_part, files)) == ignored
    assert set(filter(taken(root).is_withheld, files)) == ignored


def test_only_build_products_go_in(tmp_path):
    products = [
        "pkg/_version.py",
        "pkg/_black_version.py",
        "pkg/api_pb2.py",
        "pkg/fast.cpython-312-x86_64-linux-gnu.so",
        "pkg/locale/de/django.mo",
        "pkg.egg-info/entry_points.txt",
        "target/classes/App.class",
        "cmake-out/libfast.so",
        "pkg/view.js",
        "tool",
    ]
    private = [
        "pkg/local_settings.py",
        "pkg/locale/de/notes.txt",
        "pkg/config.js",
        "dist/credentials.json",
        "target/classes/application.properties",
        "dist/assets/app.js",
        "cmake-out/CMakeCache.txt",
        "backups/2024/dump.sql",
        "deploy",
    ]
    files = dict.fromkeys(products + private, "") | {"tool": b"\x7fELF", "deploy": "#!/bin/sh"}
    rules = "/*\n!/pkg\n/pkg/*\n!view.ts\n"
    root = lay_out(tmp_path / "r", files | {".gitignore": rules, "pkg/view.ts": ""})
    for name in ("tool", "deploy"):
        (root / name).chmod(0o755)
    snapshot = taken(root)
    assert set(snapshot.paths) == {*products, "pkg/view.ts"}
    assert list(filter(snapshot.is_withheld, files)) == private
    assert "backups" in [entry.path for entry in snapshot.entries]


BUILT = {
    ".gitignore": "dist/\nbuild/\n",
    "dist/index.js": "module.exports = require('./parts/cart');",
    "dist/parts/cart.js": "",
    "dist/cart.test.js": "",
    "dist/env-config.js": "",
    "build/CMakeCache.txt": "",
    "build/.env": "",
}
PACKAGE = {"package.json": '{"main": "dist/index.js", "files": ["dist/env-config.js"]}'}
FROM_THE_INDEX = "dist/cart.test.js dist/index.js dist/parts/cart.js"


@pytest.mark.parametrize(
    ("files", "commands", "let_in"),
    [
        ({"test_a.py": ""}, [], ""),
        ({"test_a.py": "", "CMakeLists.txt": "", "Makefile": "all:\n\tcmake"} | PACKAGE, [], ""),
        ({"a.test.js": "require('./dist')", "CMakeLists.txt": ""} | PACKAGE, ["pytest"], ""),
        (
            {"test_a.py": "open(TOP / 'dist' / 'cart.js')"},
            [],
            "dist/parts/cart.js",
        ),
        (PACKAGE, [], FROM_THE_INDEX),
        ({"test_a.py": "", "cli.js": "import x from './dist'"}, ["node --test"], FROM_THE_INDEX),
        ({"webpack.config.js": "out = 'dist/env-config.js'"}, ["npm test"], ""),
        ({"CMakeLists.txt": ""}, [], "build/CMakeCache.txt"),
        ({"test_a.py": "", "Makefile": "test:\n\tctest"}, ["make test"], "build/CMakeCache.txt"),
    ],
)
def test_a_bundle_or_a_build_folder_goes_in_only_if_tests_load_it(
    tmp_path, files, commands, let_in
):
    root = lay_out(tmp_path / "r", BUILT | files)
    found = {entry.path for entry in scan(root, root, (), (), print, commands).entries}
    assert sorted(found.intersection(BUILT)) == [".gitignore", *let_in.split()]


def test_a_large_file_beside_the_project_is_named(tmp_path, monkeypatch):
    root, warnings = lay_out(tmp_path / "r", {"app/a.py": "", "data.bin": "12345"}), []
    monkeypatch.setattr(scan_module, "MAX_NEIGHBOUR_FILE_BYTES", 4)
    assert scan(root / "app", root, (), (), warnings.append).withheld == ["../data.bin"]
    assert "../data.bin" in warnings[0]


def test_what_git_tracks_is_not_ignored_even_in_a_stored_state(tmp_path):
    root = commit_all(lay_out(tmp_path / "r", {"data/kept.csv": ""}))
    commit_all(lay_out(root / "module", {"own.csv": ""}))
    git(root, "add", "module")
    commit_all(lay_out(root / "clone", {"private.txt": ""}))
    lay_out(root, {".gitignore": "data/\n*.csv\nclone/", "data/new.csv": ""})
    (tmp_path / "home").mkdir()
    with closing(Snapshot(scan(root, root, (), (), print))) as snapshot:
        assert snapshot.paths == [".gitignore", "data/kept.csv", "module/own.csv"]
        stored = snapshots.load(snapshots.save(snapshot, "run", (), lambda: 9), root, root)[0]
    for rules in (snapshot.ignore, stored.ignore):
        parts = map(rules.ignored_part, ["data/kept.csv", "data/new.csv", "clone/private.txt"])
        assert list(parts) == [None, "data/new.csv", "clone"]


def test_the_users_and_the_repositorys_excludes_count(tmp_path, monkeypatch):
    files = dict.fromkeys(["usual.txt", "chosen.txt", "local.txt"], "")
    lay_out(tmp_path, {"config/git/ignore": "usual.txt", "chosen": "chosen.txt"})
    monkeypatch.setenv("HOME", str(tmp_path))
    assert taken(lay_out(tmp_path / "plain", files)).withheld == ["usual.txt"]
    lay_out(tmp_path, {".gitconfig": "[core]\nexcludesFile = ~/chosen"})
    assert taken(tmp_path / "plain").withheld == ["chosen.txt"]
    root = commit_all(lay_out(tmp_path / "r", {"a.py": ""}))
    git(lay_out(root, {".git/info/exclude": "local.txt"}), "worktree", "add", tmp_path / "w")
    assert taken(lay_out(tmp_path / "w", files)).withheld == ["chosen.txt", "local.txt"]


def test_the_rest_of_a_repository_is_held_to_the_same_rules(tmp_path, monkeypatch):
    files = dict.fromkeys(["app/a.py", "app/key.txt", "ops/b.py", "ops/key.txt", "z/y/c.py"], "")
    root = lay_out(tmp_path / "r", files | {".gitignore": "*\n!*/\n!*.py"})
    git(root, "init", "-q")
    assert repository_root(root / "app") == root
    monkeypatch.setattr(scan_module, "MAX_NEIGHBOUR_FILES", 3)
    snapshot = taken(root / "app", root)
    assert "../ops/b.py" in snapshot
    assert snapshot.withheld == ["key.txt", "../.gitignore", "../ops/key.txt", "../z/y"]


def test_a_pattern_that_matches_nothing_is_named(project):
    lay_out(project, {".gitignore": "private/", "private/a.csv": "", "db/b.sql": "", "data/c": ""})
    patterns = ("*.sql", "/private/a.csv", "data/", "!stats.py", "*.cvs", "/b.sql")
    found = scan(project, project, patterns, (), print)
    assert list(unmatched(patterns, found)) == ["*.cvs", "/b.sql"]


def test_a_mount_shows_an_ignored_file_or_folder(project, fix, any_sandbox):
    files = {"app/local.txt": "one", "data/in/a.txt": "two", "data/b.txt": "canary", "app/x": ""}
    lay_out(project, files | {".gitignore": "local.txt\ndata/"})
    calls = [
        shell("cat app/local.txt data/in/a.txt data/b.txt"),
        call("get_file_content", file_path="data/b.txt"),
    ]
    options = {"mount": ["app/local.txt", "data/in"], "protect": "absent", "sandbox": any_sandbox}
    result = fix(project, calls, [FIX, FINISH], **options)
    assert result.status == "fixed" and "canary" not in fix.model.everything_sent
    assert "onetwo" in fix.model.results[0] and "git-ignored" in fix.model.results[1]
    assert f"--protect absent matches nothing in {project}." in result.warnings
