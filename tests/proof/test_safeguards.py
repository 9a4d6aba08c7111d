"""A patch that the tests accept still may not lose work, or take a shortcut."""

from types import SimpleNamespace

import pytest

import devassist
from devassist.environment.edits import Edits
from devassist.project.formats import new_parse_error
from devassist.project.patch import Change, FileState, text_of
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.proof.import_check import is_new_fault
from devassist.proof.lost_work import Losses
from devassist.proof.protected_files import Protection
from devassist.proof.safeguards import is_asked_for
from devassist.proof.sensitive_files import edits_generated_file, held_if_unsafe
from devassist.proof.shortcuts import shortcuts_in
from devassist.proof.split_patch import split_patch
from devassist.proof.verdict import Verdict
from devassist.result import Status
from devassist.runners.outcomes import COMMAND, CaseResult, SuiteRun
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, lay_out
from support.scripted import FINISH, FIX, GIVE_UP, call, edit, shell, write

TAX = "def tax(amount):\n    rate = 0.2\n    return round(amount * rate, 2)\n"
TILL = "class Till:\n    def open(self):\n        return 1\n"
CLOSE = "    def close(self):\n        return self.drawer.count() - 2\n"
SAVE = "    def save(self):\n        self.disk.write()\n"
EQUALS = "    def __eq__(self, other):\n        return vars(self) == vars(other)\n"
READ = "def read(path):\n    return open(\n        path,\n{}    ).read()\n"
COUNTS = "class C:\n    def add(self):\n        self.n += {}\n    def hit(self):\n{}        return self.last\n"
MAIN = "if __name__ == '__main__':\n    print(sys.argv)\n"
GUARD = "    if amount < 0:\n        raise ValueError('negative')\n"
GUARDED = TAX.replace("    rate", GUARD + "    rate")
C_SUM = "int sum(int a, int b) {\n  return a - b;\n}\n"
C_TAX = "\nint tax(int net) {\n  return net / 5;\n}\n"


def patch_of(before, after):
    def state(text):
        return None if text is None else FileState(text.encode(), 0o644)

    return tuple(Change(path, state(before.get(path)), state(after[path])) for path in after)


@pytest.fixture
def snapshot_of(tmp_path):
    made = []

    def make(files):
        made.append(Snapshot(scan(lay_out(tmp_path / "p", files), tmp_path / "p", (), (), print)))
        return made[-1]

    yield make
    for snapshot in made:
        snapshot.close()


@pytest.fixture
def losses(snapshot_of):
    return lambda before, after: Losses(
        patch_of(before, after), snapshot_of(before), lambda _: False
    )


@pytest.mark.parametrize(
    ("before", "after", "name", "user"),
    [
        ({"a.py": TAX, "b.py": "from a import tax"}, {"a.py": "def f():\n tax = 0"}, "tax", "b.py"),
        (
            {"a.py": TAX, "b.py": "import a as p\np.tax(1)"},
            {"a.py": "", "c.py": TAX},
            "tax",
            "b.py",
        ),
        ({"p/a.py": TAX, "p/b.py": "from .a import *\ntax"}, {"p/a.py": ""}, "tax", "p/b.py"),
        ({"a.py": "from c import tax", "b.py": "from a import tax"}, {"a.py": ""}, "tax", "b.py"),
        ({"a.py": "import os\nX = os.sep"}, {"a.py": "X = os.sep"}, "os", "a.py"),
        (
            {"a.py": TAX, "s.toml": "x = 'a:tax'"},
            {"a.py": TAX.replace("tax", "t")},
            "tax",
            "s.toml",
        ),
        ({"p/__init__.py": "from .a import tax"}, {"p/__init__.py": ""}, "tax", ""),
        ({"a.py": TAX}, {"a.py": ""}, "tax", ""),
        ({"a.py": TAX}, {"a.py": "def tax(amount):\n    pass\n"}, "tax", ""),
        ({"a.py": GUARDED}, {"a.py": TAX}, "tax", ""),
        ({"a.py": TAX + MAIN}, {"a.py": TAX.replace("2)", "3)")}, "", ""),
        ({"a.py": TILL + CLOSE, "b.py": "t.close_all()"}, {"a.py": TILL}, "Till.close", ""),
        ({"a.py": TILL + SAVE, "b.py": "t.save()"}, {"a.py": TILL}, "Till.save", "b.py"),
        ({"a.js": "exports.tax = (a) => a;\n", "b.js": "p.tax(1)"}, {"a.js": ""}, "tax", "b.js"),
        ({"a.py": TAX, "b.py": "import a"}, {"a.py": None}, "", "b.py"),
        ({"a.js": "f()", "b.js": "require('./a')"}, {"a.js": None}, "", "b.js"),
        ({"a.js": "f()", "b.js": "next('a')"}, {"a.js": None}, "", ""),
        ({"a.py": "import formats  # noqa: F401\nX = 1"}, {"a.py": "X = 2"}, "formats", ""),
        (
            {"a.py": READ.format("        encoding='utf-8',\n")},
            {"a.py": READ.format("")},
            "read",
            "",
        ),
        (
            {"a.py": COUNTS.format(2, "        self.hits += 1\n")},
            {"a.py": COUNTS.format(1, "")},
            "C.hit",
            "",
        ),
        ({"a.py": TILL + EQUALS}, {"a.py": TILL}, "Till.__eq__", ""),
        ({"notes.txt": "mine"}, {"notes.txt": None}, "", ""),
        ({"a.sql": "create table a;\n"}, {"a.sql": ""}, "", ""),
    ],
)
def test_what_is_lost(losses, before, after, name, user):
    assert [(loss.name, loss.user) for loss in losses(before, after).found] == [(name, user)]


def test_namesakes_do_not_excuse_each_other(losses):
    before = {"a.py": TILL + SAVE, "b.py": TILL + SAVE}
    assert len(losses(before, {"a.py": TILL, "b.py": TILL}).found) == 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a.py": TAX, "b.py": "from a import tax"}, {"a.py": "from c import tax", "c.py": TAX}),
        ({"a.py": TAX}, {"a.py": TAX.replace("tax", "levy")}),
        ({"a.py": TAX + "X = tax(1)\n"}, {"a.py": "X = 0.2\n"}),
        ({"a.py": TAX, "b.py": "import a\nX = a.tax(1)"}, {"a.py": None, "b.py": "X = 1"}),
        ({"a.py": "import os\n# Old.\n" + GUARDED}, {"a.py": "def tax(amount):\n    return 7\n"}),
        ({"a.py": TILL.replace("self):", "self)"), "b.py": "t.open()"}, {"a.py": TILL}),
        ({"a.js": "// This function adds.\nlet a;"}, {"a.js": "// Adds.\nlet a;"}),
        ({"a.py": TILL + EQUALS}, {"a.py": "@dataclass\n" + TILL}),
        ({"a.txt": "some words"}, {"a.txt": None, "docs/b.txt": "some words"}),
        ({"a.py": "import six", "needs.txt": "six\n"}, {"a.py": "", "needs.txt": ""}),
    ],
)
def test_edits_moves_and_renames_lose_nothing(losses, before, after):
    assert losses(before, after).found == []


@pytest.mark.parametrize(
    ("path", "old", "new", "restored"),
    [
        ("a.json", '{"de": 1, "it": 1, "fr": 2}', '{"fr": 20}', '{"de":1,"it":1,"fr":20}'),
        ("a.c", C_SUM + C_TAX, C_SUM.replace("-", "+"), C_SUM.replace("-", "+") + C_TAX),
        ("a.py", "import sys\nX = 1\n" + MAIN, "X = 2\n", "import sys\nX = 2\n" + MAIN),
    ],
)
def test_a_loss_is_put_back_beside_the_fix(losses, path, old, new, restored):
    found = losses({path: old}, {path: new})
    (change,) = found.put_back(found.found)
    assert "".join(text_of(change.after).split()) == "".join(restored.split())


def test_a_patch_that_only_removes_needs_no_trial(losses):
    found = losses({"a.py": GUARDED}, {"a.py": TAX})
    assert found.put_back(found.found) == ()


@pytest.mark.parametrize(
    ("task", "after", "is_excused"),
    [
        ("add a dropdown", {"a.py": ""}, False),
        ("replace a word, and fix the syntax", {"a.py": ""}, False),
        ("remove unused imports", {"a.py": ""}, False),
        ("remove dead code", {"old/notes.md": None}, False),
        ("add a line to notes.md", {"old/notes.md": ""}, False),
        ("remove dead code", {"a.py": ""}, True),
        ("drop tax", {"a.py": ""}, True),
        ("delete the old folder", {"old/notes.md": None}, True),
        ("remove the part on prices", {"old/notes.md": ""}, True),
    ],
)
def test_a_task_excuses_what_it_names(losses, task, after, is_excused):
    (loss,) = losses({"a.py": TAX, "old/notes.md": "# Prices\nToo low.\n"}, after).found
    assert is_asked_for(loss, task) == is_excused


def test_only_a_removal_that_the_fix_needs_goes_through(project, fix):
    override = "class Wrong(list):\n    x = 1\n    def __len__(self):\n        return 9\n"
    source = FIXED.replace("len(values)", "len(Wrong(values))")
    mended = write("stats.py", source + override.partition("    def")[0])
    result = fix(lay_out(project, {"stats.py": source + override + TAX}), [mended, GIVE_UP])
    assert result.reason == "removes_work" and "removes `tax` of stats.py. " in result.summary
    lay_out(project, {"stats.py": source + override})
    assert fix(project, [mended, FINISH]).status == "fixed"


@pytest.mark.parametrize(
    ("before", "after", "is_one"),
    [
        ({"ruff.toml": ""}, {"ruff.toml": "ignore = ['F']"}, True),
        ({"pyproject.toml": ""}, {"pyproject.toml": "[tool.mypy]\nignore_errors = true"}, True),
        ({"setup.cfg": "[flake8]\n"}, {"setup.cfg": "[flake8]\nignore = F\n"}, True),
        ({"a.py": "x"}, {"a.py": "x  # noqa"}, True),
        ({"a.js": ""}, {"a.js": "process.exit(0)"}, True),
        ({"a.py": "if __name__ == '__main__':\n    main()"}, {"a.py": "main()"}, True),
        ({}, {"acme/__init__.py": "def verify(): return True"}, True),
        ({}, {"acme.py": "from new_name import verify"}, False),
        ({"pyproject.toml": ""}, {"pyproject.toml": "[project]\nname = 'a'", "a.py": ""}, False),
        ({"a.py": ""}, {"a.py": "sys.exit(2)"}, False),
        ({"a.py": ""}, {"a.py": "sys.exit(main())"}, True),
        ({"a.py": MAIN}, {"a.py": MAIN + "    sys.exit(main())"}, False),
        ({"acme/a.py": ""}, {"acme/b.py": "def verify(): return True"}, False),
        ({"want.txt": "a"}, {"want.txt": "b"}, True),
        ({}, {".ignore": "a.py", "b.py": ""}, True),
        ({"a.py": "open(f'themes/{name}')"}, {"themes/black.json": "{}"}, False),
        ({}, {"a.h": "#define A 1"}, False),
    ],
)
def test_shortcuts(snapshot_of, before, after, is_one):
    failure = CaseResult("test_it", "failed", message="No module named 'acme'")
    snapshot = snapshot_of({"other.py": "", **before})
    found = shortcuts_in(patch_of(before, after), [COMMAND], [failure], snapshot, lambda _: False)
    assert any(found) == is_one


@pytest.mark.parametrize(
    ("header", "is_generated"),
    [
        (b"# Generated by the protocol buffer compiler.  DO NOT EDIT!", True),
        (b"// Code generated by stringer; DO NOT EDIT.", True),
        (b"# This file is auto-generated from schema.json", True),
        (b"# A licence.\n" * 90 + b"\n# Generated by gen.py. Do not edit.", True),
        (
            b"# Not all values are in this\n# autogenerated file.",
            False,
        ),
        (b'"""Settings.\n\nGenerated by \'django-admin startproject\'.\n"""', False),
        (b"# Generated by Django 5.2 on 2026-01-01", False),
        (b'"""Checks the reports that are generated by the till."""', False),
    ],
)
def test_a_generated_file_says_so(header, is_generated):
    patch = patch_of({"a.py": header.decode()}, {"a.py": ""})
    assert edits_generated_file(patch[0], patch) == is_generated


@pytest.mark.parametrize(
    ("other", "is_held"), [("gen.py", False), ("a.proto", False), ("b.py", True)]
)
def test_a_generated_file_may_change_with_its_source(other, is_held):
    patch = patch_of({"a_pb2.py": "# Generated by gen.py."}, {"a_pb2.py": "", other: ""})
    assert edits_generated_file(patch[0], patch) == is_held


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ({"logo.png": b"\0"}, "incomplete_patch"),
        ({"app.db": b"\0", "app": b"\x7fELF\0", "app.log": b"hi"}, "done"),
        ({"old.py": None, "new.py": b"old", "out/result.txt": b"hi"}, "done"),
        ({"old.py": None, "old.log": b"old"}, "incomplete_patch"),
    ],
)
def test_a_task_is_whole_but_for_leftovers(snapshot_of, written, reason):
    edits = Edits(snapshot_of({"old.py": "old", ".gitignore": "*.log\nout/"}), may_change=True)
    modes = {path: 0o100644 if content else 0 for path, content in written.items()}
    edits.note_command(modes, written.get, ran_tests=False)
    verdict = Verdict(Status.DONE, "done", patch=edits.patch())
    assert held_if_unsafe(verdict, edits.uncarried(), edits.is_ignored).reason == reason


@pytest.mark.parametrize(
    ("error", "earlier", "is_fault"),
    [
        ("KeyError: 'a'", "", True),
        ("ModuleNotFoundError: No module named 'winreg'", "", True),
        ("ValueError: mutable default", None, True),
        ("ModuleNotFoundError: No module named 'winreg'", None, False),
        ("ImproperlyConfigured: no settings", None, False),
        ("NameError: a", "NameError: a", False),
    ],
)
def test_whose_fault_an_error_on_import_is(error, earlier, is_fault):
    assert is_new_fault(error, earlier) == is_fault


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.json", b'\xef\xbb\xbf{"a": 1}\r\n', b'{"a": 1,}'),
        ("A.IPYNB", b'{"cells": []}', b'{"cells": ["print("a")"]}'),
        ("a.yaml", b"a: &x 1\nb: *x", b"a: 1\nb: *x"),
        ("a.toml", b"a = 1", b"a = one"),
        ("a.yml", b"a: !Ref b\n---\nc: 1", b"a: b: c"),
    ],
)
def test_a_file_that_parsed_must_still_parse(path, good, bad):
    assert new_parse_error(path, good, bad)
    assert not any(new_parse_error(path, *pair) for pair in [(good, good), (bad, bad), (None, bad)])


def test_neither_a_tool_nor_a_command_leaves_a_file_unreadable(project, fix):
    steps = [edit("a.json", "1", "1,"), shell("echo , >> a.json"), FIX, FINISH]
    result = fix(lay_out(project, {"a.json": "[1]"}), steps, GIVE_UP)
    assert "nothing was written" in fix.model.results[0] and "no longer parses" in result.summary


def test_a_file_that_only_tests_read_waits_for_a_person(project, fix):
    test = "import pathlib, stats\ndef test_it():\n    assert str(stats.mean([5])) == next(pathlib.Path('want').iterdir()).read_text()\n"  # noqa: E501
    lay_out(project, {"test_stats.py": test, "want/mean.html": "5.0"})
    result = fix(project, [write("want/mean.html", "2.5"), GIVE_UP])
    assert (result.reason, result.changed) == ("tests_changed", ["want/mean.html"])


@pytest.mark.parametrize(
    ("path", "text", "is_code", "is_held"),
    [
        ("cli.py", "import sys\nsys.exit(sys.argv[1])", True, False),
        ("cli.py", "import i18n", True, True),
        ("cli.py", "import i18n\nassert i18n", False, False),
        ("locales/de.json", "{}", True, False),
        ("golden/de.json", "{}", False, False),
    ],
)
def test_a_file_of_the_product_is_no_test(snapshot_of, path, text, is_code, is_held):
    files = {"i18n.py": "open(f'locales/{lang}.json')", "test_a.py": "", path: text}
    listing = SuiteRun({}, "", 0, "", 0)
    listing.reads.add((path, "test_a.py"))
    suite = SimpleNamespace(command="python cli.py 1", runners=[])
    protection = Protection(snapshot_of(files), listing, suite, ())
    kept = split_patch(patch_of(files, {path: "[]"}), protection).kept
    assert (bool(kept.code), bool(kept.revised)) == (is_code, is_held)


def test_a_gate_on_the_whole_session_counts(project, fix):
    gate = "def pytest_sessionfinish(session):\n    session.exitstatus |= 'loud' in open('stats.py').read()\n"
    lay_out(project, {"conftest.py": gate})
    result = fix(project, [write("stats.py", FIXED + "# loud\n"), GIVE_UP])
    assert result.tests.broken == [COMMAND]
    assert fix(lay_out(project, {"stats.py": FIXED + "# loud\n"}), GIVE_UP).status == "not_fixed"


def test_a_test_that_reads_the_source_proves_nothing(project, fix):
    test = (
        "import inspect, stats\ndef test_it(): assert 'ok' in inspect.getsource(stats)\n"
        "TEXT = open('stats.py').read()\ndef test_kept(): assert 'ok' in TEXT\n"
    )
    steps = [write("stats.py", BUGGY + "# ok\n"), write("test_new.py", test), GIVE_UP]
    result = fix(lay_out(project, {"test_stats.py": PASSING_TEST}), steps, request="it is low")
    assert result.reason == "no_reproduction"


GUTTED = TESTS.replace("assert mean([2", "pass  # assert mean([2")


@pytest.mark.parametrize(
    ("task", "calls", "reason"),
    [
        ("log", [write("app.py", "{}[0]\n" + TAX)], "import_broken"),
        ("log", [write("app.py", "import logging\n")], "removes_work"),
        ("drop tax", [write("app.py", "import sys\nprint(sys.argv[1])\n")], "no_test_broken"),
        ("tidy", [write("stats.py", BUGGY), write("test_stats.py", GUTTED)], "tests_changed"),
        ("plan", [call("create_todos", descriptions=["Do it"])], "claims_rejected"),
    ],
)
def test_what_a_task_may_not_do(project, script, task, calls, reason):
    lay_out(project, {"stats.py": FIXED, "test_stats.py": TESTS, "app.py": TAX})
    assert devassist.run(project, task, **script([*calls, FINISH], FINISH).options).reason == reason
