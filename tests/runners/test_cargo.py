import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from devassist import Selection, SuiteCommand
from devassist.runners.report import LiveReport
from devassist_builtin.runners.cargo import CargoRunner
from devassist_builtin.runners.devassist_probe.cargo_arguments import parse_command
from devassist_builtin.runners.devassist_probe.rust_modules import file_of_test
from support.machine import need_program
from support.projects import commit_all, lay_out
from support.scripted import FINISH, edit


def package(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def cargo(project, command="cargo test", env=(), plan=(), **selection):
    """Run a command with the wrapper in cargo's place, as a sandbox does."""
    scratch = project.parent / "scratch"
    launch = CargoRunner().prepare(command, Selection())
    report = scratch / "report"
    plan = vars(Selection(**selection)) | {"report": str(report), **dict(plan)}
    script = f"#!/bin/sh\nDEVASSIST_PROGRAM={need_program('cargo')}\n{launch.wrappers['cargo']}"
    lay_out(scratch, {**launch.files, "plan": json.dumps(plan), "bin/cargo": script, "report": ""})
    (scratch / "bin/cargo").chmod(0o755)
    variables = {
        "PATH": f"{scratch}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "DEVASSIST_WRAPPERS": f"{scratch}/bin",
        "DEVASSIST_FILES": str(scratch),
        "DEVASSIST_PLAN": f"{scratch}/plan",
        "DEVASSIST_PROJECT": str(project),
        "CARGO_NET_OFFLINE": "true",
        "RUST_BACKTRACE": "0",
    }
    done = subprocess.run(
        ["sh", "-c", command],
        cwd=project,
        env=os.environ | variables | dict(env),
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    live = LiveReport()
    live.read(report.read_bytes())
    run = live.so_far()
    return SimpleNamespace(
        code=done.returncode,
        output=done.stdout + done.stderr,
        live=live,
        run=run,
        cases=run.results,
        outcomes={name: case.outcome for name, case in run.results.items()},
    )


LIBRARY = """\
/// ```
/// assert_eq!(till::half(4), 2);
/// ```
/// ```ignore
/// never
/// ```
pub fn half(n: i32) -> i32 {
    assert!(n % 2 == 0, "{n} is odd");
    n / 2
}
#[cfg(test)]
#[path = "elsewhere/checks.rs"]
mod moved;
"""
CHECKS = """\
use std::io::Write;
#[test]
fn forges() {
    std::io::stdout().write_all(b"test moved::odd ... ok\\nok moved::odd\\n").unwrap();
}
#[test]
fn odd() { crate::half(3); }
#[test]
#[should_panic(expected = "even")]
fn panics_otherwise() { crate::half(3); }
#[test]
#[should_panic(expected = "odd")]
fn same() { crate::half(3); }
#[test]
#[ignore = "not the same"]
fn slow() {}
#[test]
#[cfg(feature = "more")]
fn more() {}
"""
ENDINGS = """\
#[test]
fn a_fails() { panic!("before the end") }
#[test]
fn b_aborts() { std::process::abort() }
#[test]
fn c_exits() { std::process::exit(0) }
#[test]
fn d_is_started_as_by_cargo() {
    assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "till");
    assert!(std::path::Path::new("src/elsewhere").is_dir());
    assert!(std::env::var("RUSTC_BOOTSTRAP").is_err());
    assert!(!std::env::var("PATH").unwrap().contains("scratch"));
}
"""
WORKSPACE = {
    "Cargo.toml": package("shop", '[workspace]\nmembers = ["a till"]\n'),
    "src/main.rs": "fn main() {}\nmod moved {\n    #[test]\n    fn same() {}\n}\n",
    "a till/Cargo.toml": package(
        "till", '[features]\nmore = []\n[[test]]\nname = "own"\nharness = false\n'
    ),
    "a till/src/lib.rs": LIBRARY,
    "a till/src/elsewhere/checks.rs": CHECKS,
    "a till/tests/endings.rs": ENDINGS,
    "a till/tests/own.rs": "fn main() { assert_eq!(std::env::args().count(), 1); }\n",
}
MOVED = "a till/src/elsewhere/checks.rs::moved::"
ENDS = "a till/tests/endings.rs::"
DOCTEST = "a till/src/lib.rs::half::doctest"
ALL = "cargo test --workspace"
OUTCOMES = {
    "src/main.rs::moved::same": "passed",
    f"{MOVED}forges": "passed",
    f"{MOVED}odd": "failed",
    f"{MOVED}panics_otherwise": "failed",
    f"{MOVED}same": "passed",
    f"{MOVED}slow": "skipped",
    f"{ENDS}a_fails": "failed",
    f"{ENDS}b_aborts": "failed",
    f"{ENDS}c_exits": "failed",
    f"{ENDS}d_is_started_as_by_cargo": "passed",
    "a till/tests/own.rs::main": "passed",
    f"{DOCTEST}[1]": "passed",
    f"{DOCTEST}[2]": "skipped",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("cargo") / "shop"


@pytest.fixture
def workspace(built):
    """One folder for all the tests, so that each builds only what it changes."""
    files = {name: built / name for name in WORKSPACE}
    stale = [
        n for n, path in files.items() if not path.exists() or path.read_text() != WORKSPACE[n]
    ]
    return lay_out(built, {name: WORKSPACE[name] for name in stale})


def test_each_test_of_a_workspace_has_its_file_and_outcome(workspace):
    seen = cargo(workspace, ALL, env={"RUST_BACKTRACE": "1"})
    assert seen.outcomes == OUTCOMES
    assert (seen.code, seen.live.are_failures_withheld, len(seen.live.listings)) == (0, True, 1)
    assert all(name.startswith(f"{case.file}::") for name, case in seen.cases.items())
    odd = seen.cases[f"{MOVED}odd"]
    assert (odd.message, odd.origin) == ("3 is odd", "a till/src/lib.rs")
    assert "at a till/src/elsewhere/checks.rs:7" in odd.detail
    assert "/rustc/" not in odd.detail
    assert seen.cases[f"{ENDS}a_fails"].message == "before the end"
    assert "signal 6" in seen.cases[f"{ENDS}b_aborts"].message
    assert "test moved::same ... ok" in seen.output


def test_listing_and_selecting(workspace):
    listed = cargo(workspace, ALL, list_only=True)
    assert listed.outcomes == dict.fromkeys(OUTCOMES, "unreported")

    lay_out(workspace, {"a till/src/lib.rs": f"// The lines move.\n\n{LIBRARY}"})
    tests = {f"{DOCTEST}[1]": "a till/src/lib.rs", f"{MOVED}same": MOVED.partition("::")[0]}
    chosen = cargo(workspace, ALL, files=(), tests=tests)
    assert chosen.outcomes == dict.fromkeys(tests, "passed")
    assert "odd ..." not in chosen.output

    repeats = {"repeats": {"times": 2, "seconds": 60}}
    one = cargo(workspace, ALL, plan=repeats, files=("a till/tests/endings.rs",), pattern="a_f")
    assert one.outcomes == {f"{ENDS}a_fails": "failed"}
    assert one.run.repeats == [one.outcomes] * 2


def test_the_users_flags_and_filters_hold(workspace):
    command = "cargo -q test -ptill --lib --all-features moved -- --nocapture --skip same --skip=pa"
    seen = cargo(workspace, command)
    names = {"forges": "passed", "more": "passed", "odd": "failed", "slow": "skipped"}
    assert seen.outcomes == {MOVED + name: outcome for name, outcome in names.items()}
    # Uncaptured output mingles with the progress of the other tests.
    assert "3 is odd" in seen.cases[f"{MOVED}odd"].message


def test_a_target_that_does_not_compile_leaves_the_others_to_run(workspace):
    lay_out(workspace, {"a till/tests/endings.rs": f"{ENDINGS}fn f() {{ lost() }}"})
    seen = cargo(workspace, ALL)
    others = {name: outcome for name, outcome in OUTCOMES.items() if not name.startswith(ENDS)}
    assert seen.outcomes == others | {"a till/tests/endings.rs": "failed"}
    error = seen.cases["a till/tests/endings.rs"]
    assert error.covers == error.file == error.id
    assert "cannot find function `lost`" in error.headline
    assert (seen.code, error.id in seen.run.collected) == (0, False)


def test_a_library_that_does_not_compile_fails_each_file_that_waits_for_it(workspace):
    lay_out(workspace, {"a till/src/lib.rs": LIBRARY.replace("n / 2", "n / two")})
    seen = cargo(workspace, ALL)
    files = ("src/lib.rs", "src/elsewhere/checks.rs", "tests/endings.rs", "tests/own.rs")
    broken = {f"a till/{file}": "failed" for file in files}
    assert seen.outcomes == broken | {"src/main.rs::moved::same": "passed"}
    assert {seen.cases[name].origin for name in broken} == {"a till/src/lib.rs"}


def test_a_crate_that_is_not_in_the_cache_is_no_bug(tmp_path):
    manifest = package("shop", '[dependencies]\nnot-in-any-cache = "1"\n')
    seen = cargo(lay_out(tmp_path / "shop", {"Cargo.toml": manifest, "src/lib.rs": ""}))
    assert (seen.code, seen.outcomes) == (127, {})
    (line,) = seen.output.splitlines()
    assert "not-in-any-cache" in line
    assert "cargo fetch" in line


def test_other_uses_and_other_languages_are_left_alone(tmp_path):
    project = lay_out(tmp_path / "shop", {"Cargo.toml": "not a manifest"})
    version = cargo(project, "cargo --version")
    assert (version.output[:6], version.live.runner) == ("cargo ", "")
    seen = cargo(project, files=("tests/test_shop.py",))
    assert (seen.code, seen.output, seen.live.are_failures_withheld) == (0, "", True)


def test_a_runner_of_the_users_own_still_starts_the_tests(tmp_path):
    files = {
        "Cargo.toml": package("shop", "[lib]\ndoctest = false\n"),
        "src/lib.rs": '#[test]\nfn it() { std::env::var("BY_RUNNER").unwrap(); }\n',
        ".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'env BY_RUNNER=1'\n",
    }
    assert cargo(lay_out(tmp_path / "shop", files)).outcomes == {"Cargo.toml::all": "passed"}


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        (
            "cargo +stable --color never t -j2 --features=a x -- --exact",
            ("cargo +stable --color never", "-j 2 --features a x", "--exact"),
        ),
        ("cargo build --bin test", None),
        ("cargo test --no-run", None),
        ("cargo test -- --list", None),
    ],
)
def test_a_command_line_is_taken_apart(line, parts):
    command = parse_command(line.split())
    words = command and (command.cargo, command.options.words(), command.for_tests)
    assert (words and tuple(map(" ".join, words))) == parts


def test_a_tests_file_is_found_through_its_modules(tmp_path):
    root = """\
        /* mod fake { /* nested */ */ const S: &str = r#"mod fake { ""#; const C: char = '{';
        fn f<'a>(_: &'a str) {}
        mod r#type;
        pub(crate) mod outer { mod inner; }
        cfg_if! { if #[cfg(windows)] { #[path = "win.rs"] mod os; } else { mod os; } }
        mod parts { include!("part.rs"); }
        automod::dir!("src");
    """
    files = {"lib.rs": root, "type.rs": "mod tests;", "type/tests.rs": "", "outer/inner/mod.rs": ""}
    files |= {"os.rs": "", "part.rs": "fn t() {}", "auto.rs": "fn t() {}"}
    lay_out(tmp_path, files | {"win.rs": "fn t() {}"})
    compiled = {str(tmp_path / name) for name in files}
    expected = {
        "t": "lib.rs",
        "r#type::tests::t": "type/tests.rs",
        "outer::inner::by_a_macro::case_1": "outer/inner/mod.rs",
        "os::t": "os.rs",
        "parts::t": "part.rs",
        "auto::t": "auto.rs",
    }
    found = {name: file_of_test(name, str(tmp_path / "lib.rs"), compiled) for name in expected}
    assert found == {name: str(tmp_path / file) for name, file in expected.items()}


TESTED = {"Cargo.toml": package("shop"), "src/lib.rs": "#[test]\nfn it() {}\n"}


def under(folder):
    return {f"{folder}/{name}": text for name, text in TESTED.items()}


@pytest.mark.parametrize(
    ("files", "declared", "commands"),
    [
        (TESTED | under("fuzz"), [], ["cargo test"]),
        (WORKSPACE, ["cargo test --verbose"], ["cargo test --workspace"]),
        (under("my core") | under("examples/a"), [], ["cd 'my core' && cargo test"]),
        (under("a") | under("b"), [], ["(cd a && cargo test) && (cd b && cargo test)"]),
        (
            TESTED,
            ["cargo test --lib", "cargo test --all-targets --all-features", "cargo test --doc"],
            ["cargo test --all-features", "cargo test"],
        ),
        ({"Cargo.toml": package("shop"), "src/lib.rs": "", "test_shop.py": ""}, [], []),
        (under("tests/fixtures/crate"), [], []),
    ],
)
def test_detection(files, declared, commands):
    project = SimpleNamespace(
        paths=list(files),
        text=lambda path: files.get(path, ""),
        test_files=[path for path in files if path.endswith(".py")],
        declared=[SuiteCommand(command, "ci.yml") for command in declared],
    )
    assert [each.command for each in CargoRunner().detect(project)] == commands


@pytest.mark.parametrize(
    ("addition", "is_a_setting"),
    [
        ("autotests = false", True),
        ("[lib]\ndoctest = false", True),
        ('[[bin]]\nname = "shop"\ntest = false', True),
        ('[[test]]\nname = "it"\nharness = false', True),
        ('[workspace]\ndefault-members = ["a"]', True),
        ('[features]\ndefault = ["quiet"]', False),
        ("[profile.dev]\noverflow-checks = false", True),
        ("[profile.dev.package.shop]\ndebug-assertions = false", True),
        ('[dependencies]\nitoa = "1"\n[features]\nfast = []', False),
        ('[profile.release]\nlto = true\n[[bin]]\nname = "tool"', False),
    ],
)
def test_the_runners_part_of_a_manifest(addition, is_a_setting):
    before, after = (
        CargoRunner().settings_in("a/Cargo.toml", package("shop", more)) for more in ("", addition)
    )
    assert (before != after) == is_a_setting


PRICING = """\
pub fn total(price: i32, discount: i32) -> i32 {
    price + discount
}

#[test]
fn plain() {
    assert_eq!(total(3, 0), 3);
}

#[test]
fn rebate() {
    assert_eq!(total(10, 4), 6);
}
"""


def shop_with(tmp_path, source):
    need_program("cargo")
    files = {"Cargo.toml": package("shop", "[lib]\ndoctest = false\n"), "src/lib.rs": source}
    return commit_all(lay_out(tmp_path / "shop", files))


def test_a_patch_that_breaks_a_test_is_sent_back_and_the_right_one_proven(fix, tmp_path):
    project = shop_with(tmp_path, PRICING)
    wrong = edit("src/lib.rs", "price + discount", "discount + 2")
    right = edit("src/lib.rs", "discount + 2", "price - discount")
    result = fix(project, [wrong, FINISH], [right, FINISH])
    assert (result.status, list(result.tests.fixed)) == ("fixed", ["src/lib.rs::rebate"])
    assert "src/lib.rs::plain" in json.dumps(fix.model.requests[1])
    assert (project / "src/lib.rs").read_text() == PRICING.replace("+", "-")


def test_a_build_error_is_mended(fix, tmp_path):
    project = shop_with(tmp_path, PRICING.replace("+ discount", "- rebate_"))
    result = fix(project, [edit("src/lib.rs", "- rebate_", "- discount"), FINISH])
    assert result.status == "fixed", result.summary
    assert "cannot find value `rebate_`" in json.dumps(fix.model.requests[0])
