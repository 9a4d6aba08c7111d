"""The test commands that a project's own files declare."""

from types import SimpleNamespace

import pytest

from devassist.runners.command_files import is_one_runner
from devassist.runners.declared import declared_commands
from devassist_builtin.runners import PytestRunner

WORKFLOW = """\
jobs:
  lint:
    steps:
      - run: ruff check tests
  test:
    steps:
      - uses: actions/checkout@v4
      - run: pip install -r requirements-test.txt
      - run: pytest --slow --junitxml=${{ matrix.os }}.xml ${{ matrix.flags }}
      - working-directory: suite
        env: {DJANGO_SETTINGS_MODULE: site.settings, TOKEN: abc}
        run: |
          uv run --frozen python3 run_checks.py
"""
NOX = 'def lint(s):\n    s.run("ruff", "check")\ndef tests(s):\n    s.run("pytest", "-k", "a or b", *s.posargs)\n'
DECLARATIONS = {
    "tox.ini": (
        "[testenv]\nchangedir = {toxinidir}/tests\ncommands =\n    flake8 tests\n    cov: coverage report\n"
        "    {envpython} runtests.py {posargs}\n[testenv:docs]\ncommands = pytest docs\n",
        ["cd tests && python runtests.py"],
    ),
    "tox.toml": (
        '[env_run_base]\ncommands = [["pytest", {replace = "posargs", default = ["checks"]}]]\n',
        ["python -m pytest checks"],
    ),
    "pyproject.toml": (
        '[tool.tox]\nlegacy_tox_ini = """\n[testenv]\ncommands = coverage run -p -m unittest {posargs:pkg.t}\n"""\n',
        ["python -m unittest pkg.t"],
    ),
    "noxfile.py": (NOX, ["python -m pytest -k 'a or b'"]),
    "Makefile": (
        "PY ?= .venv/bin/python\nlint:\n\truff check\ntest: lint\n\t@echo testing\n\t$(PY) -m pkg.test $(ARGS)\n",
        ["python -m pkg.test", "make test"],
    ),
    "makefile": (
        "test: test-slow\n\tpytest unit\ntest-slow: test\n\tpytest slow\n",
        ["python -m pytest unit", "python -m pytest slow", "make test"],
    ),
    ".github/workflows/ci.yml": (
        WORKFLOW,
        [
            "python -m pytest --slow",
            "cd suite && DJANGO_SETTINGS_MODULE=site.settings python run_checks.py",
        ],
    ),
    ".gitlab-ci.yml": (
        "stages: [a]\nunit:\n  script:\n    - pytest spec\n",
        ["python -m pytest spec"],
    ),
    "tests/runtests.py": ("", ["python tests/runtests.py"]),
    "bin/test": ("#!/usr/bin/env python\n", ["python bin/test"]),
}


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"]
)
@pytest.mark.parametrize("path", DECLARATIONS)
def test_a_declared_command(snapshot_of, path, saved):
    text, expected = DECLARATIONS[path]
    found = declared_commands(snapshot_of({path: saved(text)}))
    assert [(each.command, each.source) for each in found] == [(each, path) for each in expected]


@pytest.mark.parametrize(
    ("recipe", "chosen"),
    [
        (
            "pytest --cov=app --cov-fail-under=95 -q",
            "python -m pytest --cov=app --cov-fail-under=95",
        ),
        ("pytest --cov=app -q", "python -m pytest"),
        ("pytest -q\n\tpython check_db.py", "python -m pytest && python check_db.py"),
        ("pytest\n\tsh ./check.sh", "python -m pytest && sh ./check.sh"),
        (
            "coverage run -m pytest\n\tcoverage report --fail-under=95",
            "python -m coverage run -m pytest && python -m coverage report --fail-under=95",
        ),
        ("coverage run -m pytest\n\tcoverage report", "python -m pytest"),
        ("pytest && python -m doctest app.py", "python -m pytest && python -m doctest app.py"),
        (
            "pytest\n\tpytest --doctest-modules",
            "python -m pytest && python -m pytest --doctest-modules",
        ),
        ("mypy -v app\n\tpytest", "python -m mypy -v app && python -m pytest"),
        ("pytest\n\tflake8 app", "python -m pytest"),
        ("pytest\n\t-python check_db.py\n\tdocker compose down", "python -m pytest"),
    ],
)
def test_a_recipes_gates_are_kept_if_they_can_run(snapshot_of, recipe, chosen):
    snapshot = snapshot_of({"Makefile": f"test:\n\t{recipe}\n", "check_db.py": "", "check.sh": ""})
    project = SimpleNamespace(
        paths=snapshot.paths,
        text=snapshot.text,
        test_files=["test_app.py"],
        declared=declared_commands(snapshot),
        run=lambda *_: SimpleNamespace(output="pytest pytest_cov mypy coverage doctest"),
    )
    assert PytestRunner().detect(project)[0].command == chosen


@pytest.mark.parametrize("text", ["[", "- 1\n", "jobs: {a: {steps: [3]}}", "\0", "", "a = 1"])
def test_a_broken_file_declares_nothing(snapshot_of, text):
    paths = [path for path in DECLARATIONS if "test" not in path]
    assert declared_commands(snapshot_of(dict.fromkeys(paths, text))) == []


@pytest.mark.parametrize(
    ("command", "is_one"),
    [
        ('PYTHONPATH="$PWD/src:$PYTHONPATH" python -m pytest -k "a; b"', True),
        ("export A=1; cd tests && python runtests.py", True),
        (".venv/bin/pytest -q", True),
        ("pytest && ./check", False),
        ("pytest | tee log", False),
        ("make test", False),
        ("./scripts/test", False),
    ],
)
def test_only_a_lone_runner_may_be_shared(command, is_one):
    assert is_one_runner(command) == is_one


@pytest.mark.parametrize(
    ("paths", "rest"),
    [
        ("tests/unit", " && python -m pytest"),
        ("./tests/", ""),
        ("", ""),
        ("tests/unit tests/slow", ""),
    ],
)
def test_a_stricter_command_loses_none_of_plain_pytests_files(snapshot_of, paths, rest):
    command = f"pytest -W error {paths}".strip()
    settings = "[pytest]\ntestpaths =\n    tests\n"
    snapshot = snapshot_of({"Makefile": f"test:\n\t{command}\n", "pytest.ini": settings})
    project = SimpleNamespace(
        paths=snapshot.paths,
        text=snapshot.text,
        test_files=["tests/unit/test_a.py", "tests/slow/test_b.py", "examples/test_c.py"],
        declared=declared_commands(snapshot),
        run=lambda *_: SimpleNamespace(output="pytest"),
    )
    assert PytestRunner().detect(project)[0].command == f"python -m {command}{rest}"


def test_toxs_own_variables_are_kept(snapshot_of):
    tox = "[testenv]\nsetenv =\n  SHOP_MODE = test\n  PYTHONDONTWRITEBYTECODE = 1\ncommands = pytest\n"
    [found] = declared_commands(snapshot_of({"tox.ini": tox}))
    assert found.command == "SHOP_MODE=test python -m pytest"
