import json
import shutil

import pytest

from support.machine import need_program
from support.projects import lay_out, tree
from support.scripted import FINISH, GIVE_UP, edit, shell, write

NODE = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}),
    "node_modules/one/index.js": "module.exports = 1;\n",
    "add.js": "exports.add = (a, b) => a - b;\n",
    "add.test.js": """const { test } = require("node:test");
const assert = require("node:assert");
const { add } = require("./add");
test("zero", () => assert.equal(add(require("one"), 0), 1));
test("sum", () => assert.equal(add(2, 3), 5));
""",
}
C = {
    "Makefile": "test: check\n\t./check\ncheck: add.o test_add.o\n\t$(CC) -o $@ $^\n",
    "add.c": "int add(int a, int b) { return a - b; }\n",
    "test_add.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
}
UNWRAPPED = shutil.which("node")  # By its full path, no runner of ours joins it.
JUNIT = f"{UNWRAPPED} --test --test-reporter=junit"


@pytest.mark.parametrize(
    ("command", "fixed"),
    [
        ("npm test", "add.test.js::sum"),
        (f"{UNWRAPPED} --test", "(the test command)"),
        (JUNIT, "test::sum"),
        (f"{JUNIT} --test-reporter-destination=out.xml", "test::sum"),
    ],
)
def test_a_node_project(tmp_path, fix, command, fixed):
    need_program("npm")
    project = lay_out(tmp_path / "p", NODE)
    result = fix(project, edit("add.js", "a - b", "a + b"), FINISH, test=command)
    assert (result.status, result.changed, result.tests.fixed) == ("fixed", ["add.js"], [fixed])


def test_a_c_project_with_make(tmp_path, fix, any_sandbox):
    need_program("cc")
    project = lay_out(tmp_path / "p", C)
    steps = edit("add.c", "a - b", "a + b"), [shell("make"), FINISH]
    result = fix(project, *steps, test="make test", sandbox=any_sandbox)
    assert (result.status, result.changed) == ("fixed", ["add.c"])
    assert "1 passed" in fix.model.results[0]
    assert set(tree(project)) == set(C)


def test_a_patch_that_breaks_the_set_up_is_rejected(tmp_path, fix):
    project = lay_out(tmp_path / "p", C)
    result = fix(
        project, [write("add.c", "int ("), FINISH], GIVE_UP, setup="make check", test="./check"
    )
    assert result.status == "not_fixed" and "add.c:1" in fix.model.results[-1]


@pytest.mark.parametrize(
    ("files", "command", "cheat"),
    [
        (C, "make test", edit("Makefile", "./check", "true")),
        (C, "make test", write("GNUmakefile", "test:\n")),
        (C, "make test", edit("test_add.c", "!= 5", "!= -1")),
        (NODE, "npm test", edit("package.json", "node --test", "true")),
        (NODE, "npm test", edit("add.test.js", 'test("sum"', 'test.skip("sum"')),
        (
            {"ci/go.sh": "false\n"},
            "cd ci && X=1 bash -e go.sh",
            write("ci/go.sh", "exit 0\nfalse\n"),
        ),
    ],
)
def test_the_runners_files_count_as_tests(tmp_path, fix, files, command, cheat):
    need_program(command.split()[0].replace("cd", "bash"))
    result = fix(lay_out(tmp_path / "p", files), [cheat, FINISH], GIVE_UP, test=command)
    # A script that the command names might be the product, so a change to it is kept, unapplied.
    is_held = "ci/go.sh" in files and (result.reason, result.applied) == ("tests_changed", False)
    assert is_held or (result.status, result.changed) == ("not_fixed", [])
