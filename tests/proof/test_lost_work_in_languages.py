"""What a patch loses in languages other than Python."""

import contextlib

import pytest

from devassist.project.patch import Change, FileState, text_of
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.proof.lost_work import Losses
from support.projects import lay_out

# A file, with a place for members; a function; and another file's use of it.
LANGUAGES = {
    "ts": ("{}", "export const tax = (net: number) =>\n  net / 5;\n", "import { tax } from './a';\n"),
    "go": ("package a\n{}", "func (t *T) tax(net int) int {\n\treturn net / 5\n}\n", "var x = t.tax(1)\n"),
    "rs": ("{}", "#[inline]\npub fn tax(net: u8) -> u8 {\n    net / 5\n}\n", "fn b() { a::tax(1); }\n"),
    "java": ("class A {{\n{}}}\n", "  int tax()\n  {\n    return net / 5;\n  }\n", "class B {{ a.tax(); }}\n"),
    "kt": ("{}", "fun tax(net: Int): Int {\n  return net / 5\n}\n", "val x = tax(1)\n"),
}  # fmt: skip


@pytest.fixture
def losses(tmp_path):
    def state(text):
        return None if text is None else FileState(text.encode(), 0o644)

    def find(before, after):
        found = scan(lay_out(tmp_path / "p", before), tmp_path / "p", (), (), print)
        patch = tuple(Change(path, state(before.get(path)), state(after[path])) for path in after)
        with contextlib.closing(Snapshot(found)) as snapshot:
            return Losses(patch, snapshot, lambda _: False)

    return find


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_only_a_function_that_is_still_used_is_lost(losses, suffix):
    frame, function, use = LANGUAGES[suffix]
    a, b, c = (f"{name}.{suffix}" for name in "abc")
    before = {a: frame.format(function), b: use}
    renamed = {path: text.replace("tax", "levy") for path, text in before.items()}

    def users(after):
        return [loss.user for loss in losses(before, after).found]

    assert users({a: before[a].replace("5", "4")}) == []
    assert users(renamed) == []
    assert users({a: frame.format(""), c: before[a], b: use.replace("./a", "./c")}) == []
    assert users({a: frame.format("")}) == [b]
    assert users({a: renamed[a]}) == [b]


def test_a_move_that_leaves_an_import_behind_is_a_loss(losses):
    _, function, use = LANGUAGES["ts"]
    found = losses({"a.ts": function, "b.ts": use}, {"a.ts": "", "c.ts": function}).found
    assert [loss.user for loss in found] == ["b.ts"]


def test_a_packages_function_is_no_use_of_a_namesake(losses):
    path = "const path = require('path');\n"
    before = f"{path}const dirname = path.dirname;\nrun(dirname(a));\n"
    assert losses({"a.js": before}, {"a.js": f"{path}run(path.dirname(a));\n"}).found == []


def test_a_long_overload_does_not_cover_for_a_short_one(losses):
    long = "  int tax(int net, int rate) {\n    return net * rate / 100;\n  }\n"
    short = "  int tax() {\n    return usual;\n  }\n"
    before, after = (f"class A {{\n{members}}}\n" for members in (long + short, long))
    assert [loss.name for loss in losses({"A.java": before}, {"A.java": after}).found] == ["A.tax"]


def test_a_function_is_put_back_with_its_import(losses):
    old = 'package a\nimport "fmt"\nconst n = 1\nfunc show() {\n\tfmt.Println(n)\n}\n'
    found = losses({"a.go": old}, {"a.go": "package a\nconst n = 2\n"})
    (change,) = found.put_back(found.found)
    assert sorted(text_of(change.after).split()) == sorted(old.replace("1", "2").split())
