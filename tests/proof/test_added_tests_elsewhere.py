"""Telling added tests from changed ones, and from code, in JavaScript, Go, Rust and Java."""

import random

import pytest

from devassist import SuiteRun
from devassist.project.patch import Change, FileState
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.proof import inline_tests
from devassist.proof.protected_files import Protection
from devassist.proof.split_patch import split_patch
from devassist.proof.tree_additions import only_adds_to_tree
from devassist.runners.suite import Suite
from support.projects import lay_out

JS = """import { total } from './pricing.js';
const rows = [[1, 2]];
describe('total', () => {
  beforeEach(() => { reset(); });
  it('adds', () => {
    const sum = total(1);
    expect(sum).toBe(1);
    expect(total(2)).toBe(2);
  });
  it.each(rows)('%i', (a, b) => expect(total(a)).toBe(b));
});
"""
GO = """package shop

import "testing"

func TestTotal(t *testing.T) {
	for _, c := range []struct{ in, want int }{
		{1, 2},
	} {
		got := Total(c.in)
		if got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
"""
RUST = """use shop::total;

#[test]
fn adds() {
    let sum = total(1);
    assert_eq!(sum, 1);
}
"""
JAVA = """import org.junit.jupiter.api.Test;
class ShopTest {
    @Test
    void adds() {
        assertEquals(1, Shop.total(1));
    }
}
"""
FILES = {"js": JS, "ts": JS, "go": GO, "rs": RUST, "java": JAVA}
ADDITIONS = [
    ("js", "{ total }", "{ tax, total }"),
    ("js", "const rows", "import fs from 'node:fs';\nconst rows"),
    ("js", "[[1, 2]]", "[\n  [1, 2],\n  [3, 4],\n]"),
    (
        "ts",
        "  it('adds'",
        "  it('new', () => { if (!x) return; expect(1).toBe(1); });\n  it('adds'",
    ),
    (
        "js",
        "    expect(total(2))",
        "    const more = 3;\n    expect(more).toBe(3);\n    expect(total(2))",
    ),
    ("js", "toBe(2);\n", "toBe(2);\n    reset();\n    expect(total(3)).toBe(3);\n"),
    ("js", "'adds'", '"adds"'),
    ("js", "describe(", "function helper() { return 1; }\n// Prices.\ndescribe("),
    ("go", "{1, 2},", "{1, 2},\n\t\t{3, 4},"),
    ("go", 'import "testing"', 'import (\n\t"strings"\n\t"testing"\n)'),
    ("go", "func TestTotal", "func TestNew(t *testing.T) {\n\tt.Skip()\n}\n\nfunc TestTotal"),
    ("go", "\t\tif got", "\t\tif got < 0 {\n\t\t\tt.Fatal(got)\n\t\t}\n\t\tif got"),
    ("go", "\t\t}\n\t}\n", "\t\t}\n\t}\n\tx := Total(9)\n\tx++\n\tcheck(t, x)\n"),
    ("rs", "shop::total", "shop::{tax, total}"),
    ("rs", "#[test]", "#[test]\n#[should_panic]\nfn new() {\n    total(-1);\n}\n\n#[test]"),
    ("rs", "(sum, 1);\n", "(sum, 1);\n    let sum = total(2);\n    assert_eq!(sum, 2);\n"),
    ("java", "    @Test", "    @Test\n    void more() { assertTrue(true); }\n    @Test"),
    ("java", "total(1));", "total(1));\n        assertEquals(2, Shop.total(2));"),
]
WEAKENINGS = [
    ("js", "toBe(1)", "toBe(3)"),
    ("js", "it('adds'", "it.skip('adds'"),
    ("js", "it('adds', ", "it('adds', { skip: true }, "),
    ("js", "    expect(sum)", "    return;\n    expect(sum)"),
    ("js", "    expect(sum)", "    if (sum) return;\n    expect(sum)"),
    ("js", "  it('adds'", "  it.only('new', () => {});\n  it('adds'"),
    ("js", "const rows", "vi.mock('./pricing.js');\nconst rows"),
    ("js", "const rows", "import './rig.js';\nconst rows"),
    ("js", "  it('adds'", "  const total = (n) => n;\n  it('adds'"),
    ("js", "reset();", "reset(); rows.pop();"),
    ("js", "    expect(sum).toBe(1);", "    // expect(sum).toBe(1);"),
    ("js", "    expect(sum).toBe(1);", "    try { expect(sum).toBe(1); } catch {}"),
    ("go", "\tfor _", "\tt.Skip()\n\tfor _"),
    ("go", "\t\tif got", "\t\tgot = c.want\n\t\tif got"),
    ("go", "\t\tif got", "\t\tif got == 3 {\n\t\t\tcontinue\n\t\t}\n\t\tif got"),
    ("go", "\t\t{1, 2},\n", ""),
    ("go", "package shop", "//go:build never\n\npackage shop"),
    ("rs", "#[test]", "#[test]\n#[ignore]"),
    ("rs", "#[test]", "#[should_panic]\n#[test]"),
    ("rs", "use shop", "#![cfg(any())]\nuse shop"),
    ("rs", "    assert_eq", "    let sum = 1;\n    assert_eq"),
    ("java", "    @Test", "    @Disabled\n    @Test"),
    ("java", "        assertEquals", "        assumeTrue(false);\n        assertEquals"),
]


def is_an_addition(end, old, new):
    text = FILES[end]
    assert old in text
    return only_adds_to_tree(f"t.{end}", text.encode(), text.replace(old, new, 1).encode())


@pytest.mark.parametrize(("end", "old", "new"), ADDITIONS)
def test_an_addition_is_known(end, old, new):
    assert is_an_addition(end, old, new)


@pytest.mark.parametrize(("end", "old", "new"), WEAKENINGS)
def test_a_weakening_is_no_addition(end, old, new):
    assert not is_an_addition(end, old, new)


LIBRARY = """//! Prices.

/// The sum.
///
/// ```
/// assert_eq!(shop::total(1), 1);
/// ```
pub fn total(n: i32) -> i32 {
    n + 1
}

#[test]
fn alone() {
    assert_eq!(total(0), 0);
}

pub mod tax {
    pub fn rate() -> i32 {
        2
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn is_two() {
            assert_eq!(super::rate(), 2);
        }
    }
}

pub fn last() {}
"""
CODE_EDITS = [("n + 1", "n"), ("/// The sum.", "/// A sum."), ("last() {}", "last() { 1; }")]
TEST_EDITS = [
    ("total(0), 0);\n", "total(0), 0);\n    assert_eq!(total(5), 5);\n"),
    ("        #[test]\n", "        #[test]\n        fn new() {}\n\n        #[test]\n"),
    ("total(1), 1);\n", "total(1), 1);\n/// assert_eq!(shop::total(2), 2);\n"),
    ("    pub fn rate", "    /// ```\n    /// shop::tax::rate();\n    /// ```\n    pub fn rate"),
]


def edited(text, edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def split(tmp_path, path, old, new):
    root = lay_out(tmp_path / "shop", {path: old})
    snapshot = Snapshot(scan(root, root, (), (), print))
    suite = Suite(command="true", runners=())
    protection = Protection(snapshot, SuiteRun({}, "", 0, "", 0), suite, ())
    states = (FileState(text.encode(), 0o644) for text in (old, new))
    try:
        return split_patch((Change(path, *states),), protection)
    finally:
        snapshot.close()


def text_in(patch, unchanged):
    return patch[0].after.content.decode() if patch else unchanged


@pytest.mark.parametrize("seed", range(12))
def test_inline_tests_and_code_come_apart_exactly(tmp_path, seed):
    chance = random.Random(seed)
    code, tests = (
        [e for e in edits if chance.random() < 0.6] for edits in (CODE_EDITS, TEST_EDITS)
    )
    line_end = chance.choice(["\n", "\r\n"])

    def version(*edits):
        return edited(LIBRARY, edits).replace("\n", line_end)

    kept, proposed = split(tmp_path, "src/lib.rs", version(), version(*code, *tests))
    assert kept == proposed and not kept.revised
    assert text_in(kept.code, version()) == version(*code)
    assert text_in(kept.tests, version()) == version(*tests)
    assert text_in(kept.whole, version()) == version(*code, *tests)


@pytest.mark.parametrize(
    "change",
    [
        ("total(0), 0)", "total(0), 1)"),
        ("total(1), 1)", "total(1), 2)"),
        ("fn alone", "#[ignore]\nfn alone"),
        ("/// ```\n/// assert", "/// ```ignore\n/// assert"),
        ("    #[cfg(test)]", "    #[cfg(any())]\n    #[cfg(test)]"),
    ],
)
def test_a_changed_inline_test_is_kept_only_as_a_proposal(tmp_path, change):
    fixed = edited(LIBRARY, CODE_EDITS[:1])
    kept, proposed = split(tmp_path, "src/lib.rs", LIBRARY, edited(fixed, [change]))
    tests = inline_tests.tests_in("lib.rs", kept.whole[0].after.content)
    assert tests == inline_tests.tests_in("lib.rs", LIBRARY.encode())
    assert "n + 1" not in text_in(kept.whole, LIBRARY)
    assert proposed.revised == ("src/lib.rs",)


def test_a_files_first_test_is_tried_on_the_original(tmp_path):
    old = "pub fn f() -> i32 {\n    1\n}"
    test = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() {}\n}\n"
    kept, _ = split(tmp_path, "src/f.rs", old, "pub fn f() -> i32 {\n    2\n}\n" + test)
    assert text_in(kept.tests, old) == old + "\n" + test
    assert text_in(kept.code, old) == "pub fn f() -> i32 {\n    2\n}\n"


def test_a_new_test_stays_when_a_change_to_an_old_one_is_dropped(tmp_path):
    more = "\nfunc TestMore(t *testing.T) {\n\tt.Fatal(1)\n}\n"
    kept, proposed = split(tmp_path, "a_test.go", GO, GO.replace("{1, 2}", "{1, 3}") + more)
    assert text_in(kept.whole, GO) == GO + more
    assert proposed.revised == ("a_test.go",)


@pytest.mark.parametrize("path", ["oci_spec.go", "test_helper.go", "src/type_spec.rs"])
def test_source_that_is_only_named_like_a_test_is_code(tmp_path, path):
    kept, _ = split(tmp_path, path, "// 1\n", "// 2\n")
    assert kept.code and not kept.tests


def test_an_added_init_has_every_old_test_run_without_it(tmp_path):
    kept, _ = split(tmp_path, "a_test.go", GO, GO + "\nfunc init() { rate = 2 }\n")
    assert kept.may_steer_old_tests
