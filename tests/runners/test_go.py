"""The runner for `go test`, with the real toolchain."""

import json

import pytest

from devassist import Selection, SuiteCommand
from devassist_builtin.runners.go import GoRunner
from support.machine import need_program
from support.projects import lay_out
from support.scripted import FINISH, GIVE_UP, edit
from support.wrapped import outcomes, run_wrapped, view_of

MODULE = {"go.mod": "module example.test/shop\n\ngo 1.19\n"}
PRICING = "package shop\n\nfunc Total(p, n, discount int) int { return p*n + discount }\n"
TABLE = """package shop

import "testing"

func TestTotal(t *testing.T) {
	for _, row := range []struct{ name string; discount, want int }{
		{"no discount", 0, 30},
	} {
		t.Run(row.name, func(t *testing.T) {
			if got := Total(10, 3, row.discount); got != row.want {
				t.Errorf("got %d", got)
			}
		})
	}
}
"""
ROW = ("30},\n", '30},\n\t\t{"discount", 4, 26},\n')
KINDS = """package shop_test

import ("fmt"; "testing")

/*
func TestTotal(t *testing.T) {}
*/
func TestLater(t *testing.T) { t.Skip("not yet") }
func TestPrints(t *testing.T) { t.Parallel(); fmt.Print("no end of line") }
func FuzzSeeds(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }
func BenchmarkNothing(b *testing.B) {}
func Example_unchecked() {}
func Example() {
	fmt.Println(1)
	// Output: 2
}
"""
SHOP = MODULE | {
    "pricing.go": PRICING,
    "pricing_test.go": TABLE.replace(*ROW),
    "kinds_test.go": KINDS.replace("\n", "\r\n"),
    "tagged_test.go": '//go:build extra\n\npackage shop\nimport "testing"\nfunc TestTag(*testing.T) {}',
    "cmd/main.go": "package main\nfunc main() {}\n",
}
TOTAL = "pricing_test.go::TestTotal"


def go(project, *arguments, **how):
    return run_wrapped(GoRunner(), project, ["go", *arguments], env={"GOPROXY": "off"}, **how)


def package(name, imports, *lines):
    header = f"package {name}\n" + "".join(f'import "{each}"\n' for each in imports.split())
    return {f"{name}/a_test.go": header + "\n".join(lines) + "\n"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("go") / "my shop", SHOP)


def test_each_kind_of_test_has_an_outcome(shop):
    run = go(shop, "test", "-failfast", "./...")
    assert outcomes(run) == {
        TOTAL: "failed",
        f"{TOTAL}[no_discount]": "passed",
        f"{TOTAL}[discount]": "failed",
        "kinds_test.go::TestLater": "skipped",
        "kinds_test.go::TestPrints": "passed",
        "kinds_test.go::FuzzSeeds": "passed",
        "kinds_test.go::FuzzSeeds[seed#0]": "passed",
        "kinds_test.go::Example": "failed",
    }
    assert run.results[TOTAL].message == "got 34"
    assert run.results[TOTAL].origin == "pricing_test.go"
    assert run.exit_code == 0
    assert "--- FAIL: TestTotal/discount" in run.output
    assert '"Action"' not in run.output


def test_a_selection_keeps_the_users_flags(shop):
    flags = ("-tags", "extra", "-json", "-run", "Total/^no|Later|Tag", "-coverprofile=c.out")
    selection = Selection(files=("pricing_test.go", "tagged_test.go"))
    run = go(shop, "test", *flags, "./...", "-args", "-test.short", selection=selection)
    assert outcomes(run) == dict.fromkeys(
        (TOTAL, f"{TOTAL}[no_discount]", "tagged_test.go::TestTag"), "passed"
    )
    assert "TestLater" not in {json.loads(line).get("Test") for line in run.output.splitlines()}
    assert "pricing.go" in (shop / "c.out").read_text()


def test_one_row_is_repeated_with_one_build(shop):
    row = f"{TOTAL}[discount]"
    selection = Selection(files=(), tests={row: "pricing_test.go"})
    run = go(shop, "test", "./...", selection=selection, only_repeats={"times": 3, "seconds": 20})
    assert outcomes(run) == {row: "failed"}
    assert run.repeats == [{row: "failed"}] * 3


def test_what_needs_no_test_run_starts_none(shop):
    listing = go(shop, "test", "-run=Total|Example", "./...", selection=Selection(list_only=True))
    assert outcomes(listing) == {TOTAL: "unreported", "kinds_test.go::Example": "unreported"}
    others = go(shop, "test", "./...", selection=Selection(files=("test_web.py",)))
    assert (others.runner, others.results, others.exit_code, others.output) == ("go", {}, 0, "")
    version = go(shop, "version")
    assert (version.runner, version.output[:10]) == ("", "go version")


def test_a_test_that_ends_the_process_takes_no_other_with_it(tmp_path):
    files = package(
        "crash",
        "os testing time",
        "func TestWaits(t *testing.T) { t.Parallel() }",
        'func TestPanics(t *testing.T) { t.Run("row", func(*testing.T) { First(nil) }) }',
        'func TestExits(t *testing.T) { t.Run("row", func(*testing.T) { os.Exit(3) }) }',
        "func TestHangs(t *testing.T) { time.Sleep(time.Hour) }",
    )
    files["crash/first.go"] = "package crash\nfunc First(all []int) int { return all[0] }\n"
    run = go(lay_out(tmp_path, MODULE | files), "test", "-timeout=2s", "./...")
    failed = ("TestPanics", "TestPanics[row]", "TestExits", "TestExits[row]", "TestHangs")
    assert outcomes(run) == {
        "crash/a_test.go::TestWaits": "passed",
        **{f"crash/a_test.go::{name}": "failed" for name in failed},
    }
    panic = run.results["crash/a_test.go::TestPanics[row]"]
    assert "index out of range" in panic.message
    assert (panic.origin, run.exit_code) == ("crash/first.go", 0)
    assert "\tcrash/first.go:2" in panic.detail
    assert "timed out" in run.results["crash/a_test.go::TestHangs"].message


def test_a_package_that_cannot_load_fails_by_its_files(tmp_path):
    one = "func TestOne(t *testing.T) {}"
    files = {
        "lib/lib.go": "package lib\nvar X int = missing\n",
        **package("user", "testing example.test/shop/lib", one, "var _ = lib.X"),
        **package("vetted", "testing fmt", one, 'func init() { fmt.Printf("%d", "text") }'),
        **package("dies", "testing", one, 'func init() { panic("at the start") }'),
        **package("quits", "testing", one, "func TestMain(*testing.M) {}"),
    }
    run = go(lay_out(tmp_path, MODULE | files), "test", "./...")
    errors = {case.covers: case for case in run.results.values() if case.outcome == "failed"}
    assert errors.keys() == {"user/a_test.go", "vetted/a_test.go", "dies/a_test.go"}
    assert errors["user/a_test.go"].message == "lib/lib.go:2:13: undefined: missing"
    assert errors["user/a_test.go"].origin == "lib/lib.go"
    assert "wrong type" in errors["vetted/a_test.go"].message
    assert errors["dies/a_test.go"].message == "panic: at the start"
    assert run.results["quits/a_test.go::TestOne"].outcome == "skipped"
    assert not run.collected
    assert run.exit_code != 0  # No test's failure stands for lib itself.


def test_a_failure_outside_the_tests_is_not_withheld(tmp_path):
    main = "func TestMain(m *testing.M) { m.Run(); os.Exit(1) }"
    files = package("leaks", "os testing", "func TestOne(t *testing.T) {}", main)
    run = go(lay_out(tmp_path, MODULE | files), "test", "./...")
    assert (outcomes(run), run.exit_code) == ({"leaks/a_test.go::TestOne": "passed"}, 1)


def test_a_module_that_is_not_downloaded_is_no_bug(tmp_path):
    files = package("user", "example.test/absent")
    files["go.mod"] = MODULE["go.mod"] + "require example.test/absent v1.0.0\n"
    run = go(lay_out(tmp_path, files), "test", "./...")
    assert (run.results, run.exit_code) == ({}, 127)
    assert "go mod download" in run.output


def test_a_new_row_is_proof(fix, tmp_path):
    need_program("go")
    project = lay_out(tmp_path / "shop", MODULE | {"pricing.go": PRICING, "pricing_test.go": TABLE})
    steps = [edit("pricing.go", "+ discount", "- discount"), edit("pricing_test.go", *ROW), FINISH]
    result = fix(project, steps, request="discounts raise the price")
    assert result.status == "fixed", result.summary
    assert f"{TOTAL}[discount]" in result.tests.fixed


def test_a_mended_build_counts_only_if_its_tests_run(fix, tmp_path):
    need_program("go")
    files = {"pricing.go": PRICING.replace("+ discount", "- rebate"), "pricing_test.go": TABLE}
    project = lay_out(tmp_path / "shop", MODULE | files)
    quits = 'import "syscall"\nfunc init() { syscall.Exit(0) }\n'
    mend = edit("pricing.go", "rebate", "discount")
    cheat = [mend, edit("pricing.go", "func Total", f"{quits}func Total"), FINISH]
    result = fix(project, cheat, [edit("pricing.go", quits, ""), FINISH], GIVE_UP)
    assert result.status == "fixed", result.summary
    assert "syscall" not in (project / "pricing.go").read_text()


NESTED = ["go.mod", "a_test.go", "my api/go.mod", "my api/a_test.go"]


@pytest.mark.parametrize(
    ("paths", "command"),
    [
        (["go.mod", "a.go"], None),
        (["in_a_module_further_up_test.go"], "go test ./..."),
        (["test_a.py", "testdata/go.mod", "testdata/a_test.go"], None),
        (["api/go.mod", "api/x/a_test.go", "tools/go.mod"], "cd api && go test ./..."),
        (["go.mod", "a_test.go", "examples/go.mod", "examples/a_test.go"], "go test ./..."),
        (NESTED, "go test ./... && (cd 'my api' && go test ./...)"),
        ([*NESTED, "go.work"], "go test ./... && (cd 'my api' && GOWORK=off go test ./...)"),
    ],
)
def test_each_module_with_tests_is_detected(paths, command):
    files = {path: "use (\r\n\t. // top\r\n)\r\n" * (path == "go.work") for path in paths}
    found = GoRunner().detect(view_of(files))
    assert [each.command for each in found if not each.is_fallback] == (
        [command] if command else []
    )


@pytest.mark.parametrize(("cgo", "race"), [("1", " -race"), ("0", "")])
def test_declared_flags_are_kept_if_they_can_work(cgo, race):
    lines = ("go test -bench=. ./...", "go test -v -race -tags x -coverprofile out/c ./...")
    declared = [SuiteCommand(line, "Makefile") for line in lines]
    first, _ = GoRunner().detect(view_of({"go.mod": "", "a_test.go": ""}, declared, cgo))
    assert first == SuiteCommand(f"go test{race} -tags x ./...", "Makefile")


@pytest.mark.parametrize(
    ("line", "steers"),
    [
        ("require example.test/a v1.0.0", False),
        ("replace example.test/a => example.test/b v1.0.0", False),
        ("replace (\n\texample.test/assert => ./fake\n)", True),
        ("ignore ./hard", True),
    ],
)
def test_only_part_of_go_mod_steers_the_tests(line, steers):
    before, read = MODULE["go.mod"], GoRunner().settings_in
    assert (read("go.mod", before) != read("go.mod", before + line)) == steers
