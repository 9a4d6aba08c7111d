import pytest

from devassist.project.patch import Change, FileState
from devassist.proof.comparison import new_names
from devassist.proof.inline_tests import without_tests
from devassist.proof.missing_names import (
    lacks_only_a_name,
    missing_names,
    rewrites_others,
    without_users_of,
)
from devassist.proof.tree_additions import only_adds_to_tree
from devassist.runners.outcomes import CaseResult
from devassist.runners.selection import NamedTests


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("./a_test.go:6:5: undefined: Add\n./a_test.go:9:5: undefined: pkg.Old", {"Add", "Old"}),
        ("a_test.go:6:5: c.Sum undefined (type Cart has no field or method Sum)", {"Sum"}),
        ("a_test.go:6:5: undefined: Add\na_test.go:7:5: too many arguments in call to Old", None),
        ("error[E0425]: cannot find function `add` in this scope\n --> src/a.rs:1:1", {"add"}),
        ("error[E0432]: unresolved import `shop::cart::add`", {"add"}),
        ("error[E0599]: no method named `sum` found for struct `Cart`", {"sum"}),
        ("error[E0061]: this function takes 2 arguments but 3 arguments were supplied", None),
        ("TypeError: (0 , _cart.add) is not a function", {"add"}),
        ("TypeError: Cart is not a constructor", {"Cart"}),
        ("SyntaxError: The module './a.js' does not provide an export named 'add'", {"add"}),
        ("Error: Cannot find module '../lib/cart.js'", {"cart"}),
        ("ModuleNotFoundError: No module named 'shop.cart'", {"cart"}),
    ],
)
def test_a_missing_name_is_told_from_another_error(words, names):
    case = CaseResult("a", "failed", "a", words, words, covers="a")
    assert (missing_names(case) if lacks_only_a_name(case) else None) == names


def test_only_the_new_tests_that_use_a_missing_name_are_left_out():
    old = b"fn total() { let plus = 1; }\n"
    new = old + b"#[test]\nfn a() { total(); }\n#[test]\n// Why.\nfn b() { plus(); }\n"
    change = Change("a.rs", FileState(old, 0o644), FileState(new, 0o644))
    (rest,) = without_users_of({"plus"}, (change,))
    assert rest.after.content.rstrip() == old + b"#[test]\nfn a() { total(); }"


def test_a_rename_excuses_only_the_tests_that_use_the_name():
    old = b"package a\nfunc TestAdd(t T) { is(Add(), 1) }\nfunc TestOld(t T) { is(Old(), 2) }\n"
    renamed = old.replace(b"Add", b"Sum")
    for new, is_rewritten in ((renamed, False), (renamed.replace(b"2", b"5"), True)):
        change = Change("a_test.go", FileState(old, 0o644), FileState(new, 0o644))
        assert rewrites_others({"Add"}, change) is is_rewritten


def test_a_longer_assertion_in_rust_is_no_addition():
    old = b"#[test]\nfn a() { for n in vec![1, 2] { assert!(ok(n)); } }"
    assert only_adds_to_tree("a.rs", old, old.replace(b"2]", b"2, 3]"))
    assert not only_adds_to_tree("a.rs", old, old.replace(b"ok(n)", b"ok(n) || true"))


def test_a_removed_inline_test_is_no_change_to_the_code():
    code = b"fn a() {}\n"
    old = FileState(code + b"#[test]\nfn b() {}\n", 0o644)
    bare = without_tests(Change("a.rs", old, FileState(code, 0o644)))
    assert bare.before.content == bare.after.content == code


def test_a_cargo_log_names_inline_tests_and_doctests():
    log = (
        "test tests::adds ... FAILED\n---- top stdout ----\ntest src/a.rs - sum (line 3) ... FAILED"
    )
    named = ["tests::adds", "top", "sum::doctest[1]"]
    others = ["b::tests::adds", "tests::add", "line", "doctest[1]"]
    cases = {n: CaseResult(f"src/a.rs::{n}", "failed", "src/a.rs") for n in named + others}
    assert [n for n, case in cases.items() if NamedTests(log, {}).includes(case)] == named


def test_a_row_is_followed_when_its_number_in_the_title_shifts():
    before, after = (
        {f"a.js::{t}": CaseResult(f"a.js::{t}", "passed", "a.js") for t in titles}
        for titles in (["0: tea", "1: jam"], ["0: tea", "1: ham", "2: jam"])
    )
    assert new_names(before, after) == {"a.js::1: jam": "a.js::2: jam"}
