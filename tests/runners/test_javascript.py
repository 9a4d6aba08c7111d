import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from devassist import Selection
from devassist.runners.report import LiveReport
from devassist_builtin.runners.javascript import JestRunner, NodeTestRunner, VitestRunner
from devassist_sandbox.guest.wrappers import write_wrappers
from support.machine import for_tests, need_program
from support.projects import lay_out
from support.scripted import FINISH, GIVE_UP, edit, write

RUNNERS = [VitestRunner(), JestRunner(), NodeTestRunner()]
BUGGY = "export const total = (price, count, discount) => price * count + discount;\n"
FIX = edit("pricing.js", "+ discount", "- discount")
NODE_TESTS = """\
import test from 'node:test';
import assert from 'node:assert';
import { total } from './pricing.js';
test('plain', () => assert.equal(total(3, 4, 0), 12));
test('discount', () => assert.equal(total(10, 3, 4), 26));
"""
KINDS_OF_TEST = """
describe('sums', () => {
  test('row', () => {});
  test('row', () => require('./library.cjs').explode());
  test.skip('later', () => {});
});
describe('held up', () => {
  beforeAll(() => { throw new Error('no set-up'); });
  test('never starts', () => {});
});
test('is alone', () => { if (process.env.NODE_OPTIONS !== '--no-warnings') throw new Error(); });
"""
OUTCOMES = {
    "a.test.js::sums::row": "passed",
    "a.test.js::sums::row[2]": "failed",
    "a.test.js::sums::later": "skipped",
    "a.test.js::held up::never starts": "failed",
    "a.test.js::is alone": "passed",
    "broken.test.js": "failed",
}
SNAPSHOT = "test('snapshot', () => expect(1).toMatchSnapshot());\n"


def package(test=None, **more):
    return json.dumps({"scripts": {"test": test} if test else {}, **more})


def kinds_of_test(first_line="", last_line=""):
    return {
        "library.cjs": "exports.explode = () => { throw new Error('boom'); };\n",
        "a.test.js": first_line + KINDS_OF_TEST + last_line,
        "broken.test.js": "test('unclosed', () => {);\n",
        "setup.js": "",
    }


@pytest.fixture
def run(tmp_path):
    """Runs a command as a sandbox would, and gives what it reported."""
    need_program("node")
    scratch, root = tmp_path / "our files", tmp_path / "a project"

    def run(files, command, /, **selection):
        lay_out(root, files)
        modules = for_tests("node") / "node_modules"
        if not (root / "node_modules").exists():
            (root / "node_modules").mkdir()
            for each in (modules / ".bin", *modules.glob("[!.]*")):
                (root / "node_modules" / each.name).symlink_to(each)
        launch = RUNNERS[0].prepare(command, Selection(**selection))
        plan = vars(Selection(**selection)) | {"report": str(scratch / "report")}
        lay_out(scratch, {**launch.files, "plan": json.dumps(plan), "report": ""})
        write_wrappers(f"{scratch}/wrappers", launch.wrappers, os.environ["PATH"])
        env = {
            "PATH": f"{scratch}/wrappers:{modules}/.bin:{os.environ['PATH']}",
            "HOME": str(scratch),
            "DEVASSIST_WRAPPERS": f"{scratch}/wrappers",
            "DEVASSIST_FILES": str(scratch),
            "DEVASSIST_PLAN": f"{scratch}/plan",
            "DEVASSIST_PROJECT": str(root),
        }
        how = {"cwd": root, "env": env, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, **how)
        live = LiveReport()
        live.read((scratch / "report").read_bytes())
        assert live.are_failures_withheld, done.stdout + done.stderr
        assert not live.under_way()
        report = live.so_far()
        return SimpleNamespace(
            root=root,
            exit_code=done.returncode,
            output=done.stdout + done.stderr,
            results=report.results,
            support=report.support_files,
            outcomes={name: case.outcome for name, case in report.results.items()},
        )

    return run


def assert_failures_are_explained(ran):
    thrown, broken = ran.results["a.test.js::sums::row[2]"], ran.results["broken.test.js"]
    assert (thrown.file, thrown.origin, thrown.message) == (
        "a.test.js",
        "library.cjs",
        "Error: boom",
    )
    assert str(ran.root) not in thrown.detail
    assert broken.covers == "broken.test.js"
    assert "Error" in broken.message


@pytest.mark.slow
def test_vitest_runs_once_to_its_end_and_keeps_the_projects_reporters(run):
    settings = "bail: 1, globals: true, setupFiles: 'setup.js', reporters: ['junit']"
    files = kinds_of_test(last_line=SNAPSHOT + "test.fails('known', () => { throw 1; });") | {
        "package.json": package("NODE_OPTIONS=--no-warnings vitest --watch -u"),
        "vite.config.mjs": f"export default {{ test: {{ {settings} }} }};",
    }
    ran = run(files, "pnpm test")
    more = {"a.test.js::snapshot": "failed", "a.test.js::known": "skipped"}
    assert (ran.exit_code, ran.outcomes) == (0, OUTCOMES | more)
    assert_failures_are_explained(ran)
    assert ran.support == {"vite.config.mjs", "setup.js"}
    assert "<testsuites" in ran.output
    assert not list(ran.root.glob("__snapshots__"))


@pytest.mark.slow
def test_mocha_goes_on_past_a_failure_and_a_file_that_cannot_load(run):
    names = "const test = it, beforeAll = before;"
    files = kinds_of_test(names) | {
        "package.json": package("NODE_OPTIONS=--no-warnings mocha --bail '*.test.js'"),
        "0.test.js": "describe('left open', () => { before(() => { throw 1; }); throw Error(); });",
    }
    ran = run(files, "npm test")
    assert (ran.exit_code, ran.outcomes) == (0, OUTCOMES | {"0.test.js": "failed"})
    assert_failures_are_explained(ran)
    ran = run({}, "mocha '*.test.js'", files=("a.test.js",), pattern="sums", list_only=True)
    assert [*ran.outcomes.values()] == ["unreported"] * 3
    ran = run({"b.js": "it('a', () => {}); after(() => { throw Error(); });"}, "mocha b.js")
    assert (ran.exit_code, ran.outcomes) == (1, {"b.js::a": "passed"})


@pytest.mark.slow
def test_vitest_shows_what_only_skips_and_fails_on_an_unhandled_error(run):
    tests = (
        "test('left out', () => {});\n"
        "test.only('leaks', async () => { Promise.reject(new Error('unhandled'));"
        " await new Promise((done) => setTimeout(done)); });\n"
    )
    ran = run({"package.json": "{}", "a.test.js": tests}, "vitest run --globals")
    assert ran.outcomes == {"a.test.js::left out": "skipped", "a.test.js::leaks": "passed"}
    assert ran.exit_code == 1
    ran = run({"b.test.js": "("}, "vitest --globals", files=("a.test.js",), list_only=True)
    assert (ran.exit_code, [*ran.outcomes.values()]) == (0, ["unreported"] * 2)


@pytest.mark.slow
def test_jest_under_yarn_minds_a_coverage_threshold_only_for_all_the_tests(run):
    settings = {
        "setupFiles": ["./setup.js"],
        "collectCoverageFrom": ["unused.js"],
        "coverageThreshold": {"global": {"lines": 100}},
    }
    script = "NODE_OPTIONS=--no-warnings jest -i --bail -u --coverage"
    files = kinds_of_test(last_line=SNAPSHOT) | {"unused.js": "exports.unused = 1;\n"}
    ran = run(files | {"package.json": package(script, jest=settings)}, "yarn test")
    assert (ran.exit_code, ran.outcomes) == (1, OUTCOMES | {"a.test.js::snapshot": "failed"})
    assert_failures_are_explained(ran)
    assert ran.support == {"setup.js"}
    ran = run({}, script, files=(), tests={"a.test.js::sums::row[2]": "a.test.js"})
    assert (ran.exit_code, ran.outcomes) == (0, {"a.test.js::sums::row[2]": "failed"})


@pytest.mark.slow
def test_node_reports_subtests_scripts_and_a_process_that_ends_early(run):
    imports = "const { describe, test, before: beforeAll } = require('node:test');"
    subtest = "test('outer', (t) => t.test('inner', () => { throw new Error(); }));"
    files = kinds_of_test(imports, subtest) | {
        "exits.test.js": f"{imports} test('ends it', () => process.exit(0));",
        "script.test.js": "require('node:assert').ok(true);",
    }
    ran = run(files, "NODE_OPTIONS=--no-warnings node --test --test-reporter=junit")
    assert ran.outcomes == OUTCOMES | {
        "a.test.js": "failed",
        "a.test.js::outer": "passed",
        "a.test.js::outer::inner": "failed",
        "exits.test.js": "failed",
        "script.test.js": "passed",
    }
    assert_failures_are_explained(ran)
    assert (ran.exit_code, "<testsuites" in ran.output) == (0, True)
    ran = run({}, "node --test", files=("exits.test.js",), list_only=True)
    assert ran.outcomes == {"exits.test.js::ends it": "unreported"}


def test_a_selection_passes_over_linters_and_another_languages_tests(run):
    ran = run(kinds_of_test(), "eslint . && vitest && node --test", files=("test_stats.py",))
    assert (ran.exit_code, ran.outcomes, ran.output) == (0, {}, "")


def node_project(root, source=BUGGY):
    need_program("npm")
    manifest = package("node --test", type="module")
    files = {"package.json": manifest, "pricing.js": source, "pricing.test.js": NODE_TESTS}
    return lay_out(root, files)


def test_a_file_that_cannot_load_is_mended_with_no_flags(fix, tmp_path):
    project = node_project(tmp_path / "shop", BUGGY.replace("=>", "=> ("))
    result = fix(project, [write("pricing.js", BUGGY.replace("+", "-")), FINISH])
    assert result.status == "fixed", result.summary
    assert "SyntaxError" in fix.model.briefing


def test_a_patch_that_breaks_another_test_is_refused(fix, tmp_path):
    project = node_project(tmp_path / "shop")
    result = fix(project, [edit("pricing.js", "price * count + discount", "26"), FINISH], GIVE_UP)
    assert result.status == "not_fixed"
    assert "pricing.test.js::plain" in fix.model.results[-1]
    assert (project / "pricing.js").read_text() == BUGGY


def test_packages_that_are_not_installed_are_no_bug(fix, tmp_path):
    manifest = package("vitest", devDependencies={"vitest": "3"})
    project = lay_out(node_project(tmp_path / "shop"), {"package.json": manifest})
    result = fix(project, [FIX, FINISH])
    assert (result.status, fix.model.requests) == ("environment_error", [])
    assert "vitest is not installed; run `npm install`" in result.summary


def detected(files):
    project = SimpleNamespace(
        paths=[*files],
        text=lambda path: files.get(path, ""),
        run=lambda *words: SimpleNamespace(exit_code=int("yarn" in words[-1])),
    )
    return [*dict.fromkeys(each.command for runner in RUNNERS for each in runner.detect(project))]


PLACEHOLDER = package('echo "Error: no test specified" && exit 1')


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": "\ufeff" + package("mocha")}, ["npm test"]),
        ({"package.json": package("jest"), "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": package("jest", packageManager="yarn@4.0.0")}, ["npm test"]),
        ({"package.json": '{"scripts": {"test:unit": "vitest"}}'}, ["npm run test:unit"]),
        ({"package.json": PLACEHOLDER}, []),
        ({"package.json": "[", "a/package.json": '{"scripts": 1}'}, []),
        ({"package.json": PLACEHOLDER, "a.test.js": "import 'node:test'"}, ["node --test"]),
        (
            {"package.json": package(devDependencies={"vitest": "3"}), "a.spec.ts": ""},
            ["node_modules/.bin/vitest run"],
        ),
        (
            {
                "package.json": package(packageManager="pnpm@10.0.0"),
                "packages/my app/package.json": package("jest"),
                "packages/core/package.json": package("vitest"),
                "packages/core/test/app/package.json": package("jest"),
                "packages/empty/package.json": PLACEHOLDER,
                "examples/demo/package.json": package("jest"),
            },
            ["(cd packages/core && pnpm test) && (cd 'packages/my app' && pnpm test)"],
        ),
    ],
)
def test_detection(files, commands):
    assert detected(files) == commands


def test_a_package_without_tests_is_not_detected_beside_another_languages():
    files = {"package.json": package("markdownlint docs"), "web/package.json": package("jest")}
    files["tests/test_a.py"] = ""
    assert detected(files) == []
    assert "(cd web && npm test)" in detected(files | {"web/a.test.js": ""})


@pytest.mark.parametrize(
    ("change", "is_free"),
    [
        ({"dependencies": {"left-pad": "1"}}, True),
        ({"scripts": {"start": "node ."}}, True),
        ({"scripts": {"lint:js": "true"}}, False),
        ({"scripts": {"prelint": "true"}}, False),
        ({"scripts": {"posttest": "true"}}, False),
        ({"jest": {"testPathIgnorePatterns": ["a"]}}, False),
    ],
)
def test_the_runners_part_of_a_manifest(change, is_free):
    scripts = {"test": "run-s lint:* && jest", "lint:js": "eslint ."}
    changed = change | {"scripts": scripts | change.get("scripts", {})}
    before, after = (
        RUNNERS[0].settings_in("web/package.json", json.dumps(each))
        for each in ({"scripts": scripts}, changed)
    )
    assert (before == after) is is_free
