"""A repository in more than one language, and one in a language that no runner knows."""

import json

import pytest

from support.machine import need_program
from support.projects import lay_out
from support.scripted import FINISH, call

JS_TEST = (
    "import test from 'node:test';\nimport assert from 'node:assert';\nimport fs from 'node:fs';\n"
    "import { label } from './label.js';\n"
    "test('label', () => assert.equal(label(fs.readFileSync('../rate.cfg', 'utf8')), '1%'));\n"
)
BOTH = {
    "rate.cfg": "1",
    "shop.py": "def rate():\n    return int(open('rate.cfg').read())\n",
    "util.py": "",
    "test_shop.py": "from shop import rate\n\ndef test_rate():\n    assert rate() == 2\n",
    "web/package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
    "web/label.js": "export const label = (rate) => `${rate}%`;\n",
    "web/label.test.js": JS_TEST,
}
DOUBLE = call("edit_file", file_path="shop.py", old="return int", new="return 2 * int")


def needing(script):
    return {"web/package.json": json.dumps({"type": "module", "scripts": {"test": script}})}


@pytest.fixture
def both(tmp_path):
    need_program("npm")
    return lay_out(tmp_path / "shop", BOTH)


def test_a_fix_in_one_language_may_not_break_the_other(fix, both):
    breaks, undo = (call("write_file", file_path="rate.cfg", content=text) for text in "21")
    result = fix(both, [breaks, FINISH], [undo, DOUBLE, FINISH])
    assert "breaks 1 test: web/label.test.js::label" in json.dumps(fix.model.requests[1])
    assert (result.status, result.changed) == ("fixed", ["shop.py"])
    assert (result.tests.before.passed, result.tests.after.passed) == (1, 2)


def test_a_runner_that_gives_only_an_exit_code_still_counts(fix, both):
    lay_out(both, needing("node label.test.js"))
    result = fix(
        both, [call("write_file", file_path="rate.cfg", content="2"), FINISH], max_iterations=1
    )
    assert result.tests.broken and not result.applied


def test_tests_that_cannot_start_hold_only_a_patch_to_their_language(fix, both):
    lay_out(both, needing("vitest run"))
    label = call("edit_file", file_path="web/label.js", old="%", new=" %")
    held = fix(both, [DOUBLE, label, FINISH], max_iterations=1)
    assert "javascript code" in held.summary and not held.applied
    result = fix(both, [DOUBLE, FINISH])
    assert result.status == "fixed"
    assert any("javascript tests are left out" in warning for warning in result.warnings)


def test_an_unknown_kind_of_project_costs_no_model_call(fix, cli, tmp_path):
    files = {"lib/shop.rb": "1\n", "spec/shop_spec.rb": "it('a') {}\n", "release.py": ""}
    project = lay_out(tmp_path / "shop", files)
    result = fix(project, FINISH, request="The total is wrong.")
    assert (result.status, fix.model.requests) == ("environment_error", [])
    assert "this ruby project" in result.summary and "--test" in result.summary
    doctor = cli("doctor", project)
    assert doctor.returncode == 5 and "this ruby project" in doctor.stdout


def test_doctor_lists_the_tests_of_both(cli, both):
    checks = json.loads(cli("doctor", both, "--json").stdout)["checks"]
    found = {check["name"]: check["detail"] for check in checks}
    assert "pytest" in found["command"] and "npm" in found["command"]
    assert found["tests"].startswith("2 tests in 2 files")


def test_a_patch_to_a_package_whose_tests_do_not_run_is_held(fix, tmp_path):
    need_program("npm")
    test = "import test from 'node:test';\nimport { n } from './n.js';\ntest('n', () => n.length.x());\n"
    manifest = {"type": "module", "scripts": {"test": "node --test n.test.js"}}
    files = {
        "package.json": json.dumps(manifest),
        "n.js": "export const n = 1;\n",
        "n.test.js": test,
    }
    files |= {"cli/package.json": "{}", "cli/a.js": "1;\n", "cli/a.test.js": "it('a', () => {});\n"}
    edits = [
        call("write_file", file_path="n.js", content="export const n = { length: { x() {} } };\n"),
        call("write_file", file_path="cli/a.js", content="2;\n"),
    ]
    result = fix(lay_out(tmp_path / "shop", files), [*edits, FINISH])
    assert (result.status, result.reason) == ("unverified", "tests_not_run")
    assert "cli/a.test.js" in result.summary
