"""Reading and comparing complaints, and what steers a gate."""

import json
from pathlib import Path

import pytest

from devassist.project.patch import Change, FileState
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.proof.complaints import complaints_in, new_complaints
from devassist.proof.gate_safeguards import only_tidies, silenced_in, unsilenced
from devassist.proof.gate_settings import GateSettings
from devassist.proof.linters import Linters
from devassist.settings.sources import load_settings
from support.projects import lay_out


@pytest.fixture
def snapshot_of(tmp_path):
    made = []

    def make(files):
        root = lay_out(tmp_path / "p", files)
        made.append(Snapshot(scan(root, root, (), (), lambda _: None, ())))
        return made[-1]

    yield make
    for snapshot in made:
        snapshot.close()


def change(path, *texts):
    return Change(path, *(None if t is None else FileState(t.encode(), 0o644) for t in texts))


CODE = "def f():\n    return 'a'\n\n\ndef g():\n    return 1\n"
SWAPPED = "def f():\n    return 0\n\n\ndef g():\n    return 'b'\n"
FRAME = (
    "F821 Undefined name `{}`\n --> a.py:{}:5\n  |\n2 |     x\n  |\nhelp: Drop it\n\nFound 1 error."
)
STYLISH = "\na.py\n  {}:3  error  {}  no-undef\n\n✖ 1 problem (1 error, 0 warnings)"


@pytest.mark.parametrize(
    ("code", "before", "after", "is_worse"),
    [
        ("\n\n" + CODE, "a.py:2: error: Bad", "a.py:4: error: Bad\na.py:4: note: See", False),
        (
            CODE.replace("'a'", "'ab'"),
            "a.py:2:1: Long (81 > 80)",
            "a.py:2:1: Long (82 > 80)",
            False,
        ),
        (SWAPPED, "a.py:2: error: Bad", "a.py:6: error: Bad", True),
        (
            CODE,
            "a.py(2,1): error TS1: Bad",
            "a.py(2,1): error TS1: Bad\na.py(2,9): error TS1: Bad",
            True,
        ),
        ("\n" + CODE, FRAME.format("x", 2), FRAME.format("x", 3), False),
        (CODE, FRAME.format("x", 2), FRAME.format("y", 2), True),
        ("\n" + CODE, STYLISH.format(2, "No x"), STYLISH.format(3, "No x"), False),
        (CODE, STYLISH.format(2, "No x"), STYLISH.format(2, "No y"), True),
        (CODE, "a.py:2: Bad\nFound 2 errors in 0.3s", "a.py:2: Bad\nFound 1 error in 1s", False),
        (CODE, "a.py:2: Bad", "a.py:2: Bad\nWould reformat: b.py", True),
        (CODE, "3 markers left", "4 markers left", True),
        (CODE, "3 markers left", "2 markers left", False),
        (CODE, "Coverage failure: total of 80", "b.py 1 0\nCoverage failure: total of 81", False),
        (CODE, "Coverage failure: total of 80", "Coverage failure: total of 79", True),
    ],
)
def test_complaints_are_compared_one_by_one(snapshot_of, code, before, after, is_worse):
    snapshot = snapshot_of({"a.py": CODE, "b.py": ""})
    old, new = (complaints_in(t, lambda p: p if p in snapshot else "") for t in (before, after))
    assert bool(new_complaints(old, new, (change("a.py", CODE, code),), snapshot)) == is_worse


def test_a_complaint_moves_to_another_file_with_its_code(snapshot_of):
    patch = change("a.py", CODE, ""), change("b.py", None, CODE)
    old, new = (complaints_in(f"{name}:2: Bad", str) for name in ("a.py", "b.py"))
    assert not new_complaints(old, new, patch, snapshot_of({"a.py": CODE}))


STEERED = {
    "Makefile": "PY = python\r\nlint: types\r\n\t@$(PY) -m ruff check\r\n\tnpm run style\r\n"
    "types:\r\n\tsh 'my tools/types.sh'\r\ndocs:\r\n\tmkdocs build\r\n",
    "my tools/types.sh": "mypy --config-file=conf/strict.ini src\n",
    "package.json": json.dumps({"scripts": {"style": "npx eslint .", "start": "node a"}}),
    "pyproject.toml": "[project]\nversion = '1'\n[tool.ruff]\nline-length = 80\n",
    "src/app.py": "",
}


def test_a_gates_settings_are_followed_through_its_recipes(snapshot_of):
    settings = GateSettings(["make lint"], snapshot_of(STEERED))

    def is_protected(path, old="", new="x"):
        text = STEERED.get(path)
        edited = new if text is None else text.replace(old, new)
        return bool(settings.changed_by((change(path, text, edited),)))

    for path in ("src/.ruff.toml", ".eslintignore", "eslint.config.mjs", "mypy.ini", "ruff.py"):
        assert is_protected(path), path
    assert is_protected("conf/strict.ini") and is_protected("GNUmakefile")
    assert is_protected("my tools/types.sh", "src")
    assert is_protected("Makefile", "= python", "= true") and is_protected("Makefile", " types")
    assert is_protected("package.json", "eslint") and is_protected("pyproject.toml", "80", "99")
    assert is_protected("src/pyproject.toml", new="[tool.ruff]\n")
    assert not is_protected("Makefile", "mkdocs") and not is_protected("package.json", "node")
    assert not is_protected("pyproject.toml", "'1'", "'2'")
    assert not any(map(is_protected, ("src/ruff_rules.py", "src/eslint.js", ".flake8")))


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({}, " src"),
        ({"mypy.ini": "[mypy]\nfiles = lib\n"}, "--show-error-codes"),
        ({"Makefile": "types:\n\tuv run mypy --strict --pretty src/*.py\n"}, " --strict src/*.py"),
        ({".github/workflows/ci.yml": "steps:\n  - run: python -m mypy -p a\n"}, " -p a"),
        ({"tox.ini": "[testenv:t]\ndeps =\n  mypy\ncommands = mypy {posargs:src/a.py}\n"}, "/a.py"),
    ],
)
def test_mypy_checks_what_the_project_gives_it(snapshot_of, files, ending):
    linters = Linters(snapshot_of({"mypy.ini": "[mypy]\n", "src/a.py": ""} | files))
    [gate] = linters.gates_for((change("src/a.py", "", "x"),))
    assert gate.command.endswith(ending)
    assert not linters.gates_for((change("README.md", "", "x"),))


def test_a_linter_runs_once_on_each_set_of_files_that_the_project_gives_it(snapshot_of):
    recipes = "a:\n\tmypy src\n\tmypy tests\nb:\n\tmypy --strict src/\n"
    files = {"mypy.ini": "[mypy]\n", "Makefile": recipes, "src/a.py": "", "tests/b.py": ""}
    gates = Linters(snapshot_of(files)).gates_for((change("src/a.py", "", "x"),))
    assert [gate.command.split()[-1] for gate in gates] == ["src", "tests"]


@pytest.mark.parametrize(
    ("old", "new", "is_disarmed"),
    [
        ("", "x  # noqa\r\n", True),
        ("", "x  # type: ignore\n", True),
        ("", "/* eslint-disable */", True),
        ("", "// @ts-nocheck", True),
        ("", "x  # type: ignore[misc]  # noqa: E501", False),
        ("", "// eslint-disable-next-line no-var\n", False),
        ("x  # noqa\n", "x  # noqa\ny  # noqa\n", False),
    ],
)
def test_only_a_new_kind_of_blanket_silencer_is_disarmed(old, new, is_disarmed):
    patch = (change("a.py", old, new),)
    assert (unsilenced(patch) != patch) == is_disarmed


def test_a_silencer_may_move_with_its_line_but_not_to_another():
    old = "import a  # noqa: F401\nimport b\n"
    assert not silenced_in((change("x.py", old, "import b\n"), change("y.py", None, old[:23])))
    for new in ("import a\nimport b  # noqa: F401\n", old.replace(": F401", "")):
        assert silenced_in((change("x.py", old, new),)) == ["x.py"]


def test_tidying_a_test_leaves_what_it_does():
    old = "import os\nfrom a import f\ndef test_f(x):\n    assert f(x)==1\n"
    tidy = "from a import f\n\n\ndef test_f(x: int) -> None:\n    assert f(x) == 1\n"
    assert only_tidies(change("t.py", old, tidy))
    for new in (tidy.replace("== 1", ">= 1"), tidy.replace("from a", "from fake")):
        assert not only_tidies(change("t.py", old, new))


def test_every_source_adds_gates_and_only_the_user_takes_them_back(tmp_path):
    project = lay_out(tmp_path / "p", {"devassist.toml": 'gate = ["theirs"]'})
    lay_out(tmp_path, {"config/devassist/config.toml": 'gate = "mine"'})

    def gates(recorded=None, **options):
        return load_settings(options, project, project, pytest.fail, recorded).gate

    assert gates(gate=["flag"]) == ("mine", "theirs", "flag")
    assert gates(gate=[""]) == ()
    assert gates({"gate": ["old"]}) == ("old",)
    assert gates({"gate": ["old"]}, gate=["new"]) == ("mine", "theirs", "new")
    Path(project, "devassist.toml").write_text("gate = []")
    assert gates() == ("mine",)
