"""A test is blocked by what it was seen to reach for, whatever its error says."""

import sys

import pytest

from support.machine import need_sandbox
from support.projects import FIXED, PASSING_TEST, commit_all, lay_out
from support.scripted import FINISH, FIX, GIVE_UP, write

APP = """\
import glob, os, pathlib, socket, subprocess
TOKEN = os.getenv("SHOP_KEPT")
def allowed(token): return token == os.getenv("SHOP_TOKEN")
def is_known(token): return token == TOKEN
def has_settings(): return pathlib.Path("~/.shoprc").expanduser().exists()
def version(): return subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True).stdout
def is_up():
    try:
        return socket.create_connection(("127.0.0.1", 9))
    except OSError:
        return None
def scan(): return [name for name in os.environ if name.startswith("SHOP_")]
def samples(): return glob.glob("samples/*.csv")
def rate():
    try:
        from local_rates import RATE
    except ImportError:
        RATE = 0
    return RATE
def double(n):
    if os.getenv("SHOP_TOKEN"):
        print(n)
    return n + 2
def width(): return os.getenv("COLUMNS", 80)
def top(): return os.path.exists(".git")
def refuse(): raise ConnectionRefusedError(111, "Connection refused")
"""
BLOCKED = {
    "allowed('dev')": "--env SHOP_TOKEN",
    "is_known('dev')": "--env SHOP_KEPT",
    "has_settings()": "--mount ~/.shoprc",
    "version()": "/.git",
    "is_up()": "port 9",
    "scan()": "--env SHOP_KEPT",
    "samples()": "--mount samples",
    "rate()": "--mount local_rates.py",
}
BUGS = [
    "double(3) == 6",
    "width() == 1",
    "top() == 3",
    "refuse()",
    "'could not connect to server' == ''",
    "{}['SHOP_TOKEN']",
    "os.getenv('SHOP_NOBODY_HAS')",
    "monkeypatch.delenv('SHOP_TOKEN', False) or allowed('dev')",
]


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in ("SHOP_TOKEN", "SHOP_KEPT", "COLUMNS"):
        monkeypatch.setenv(name, "100")
    monkeypatch.setenv("HOME", str(lay_out(tmp_path / "user", {".shoprc": ""})))
    return {"sandbox": need_sandbox("namespace")}


def test_only_what_the_user_has_and_the_test_uses_blocks_it(project, fix, user):
    checks = [*BLOCKED, *BUGS]
    tests = "".join(f"def test_{n}(monkeypatch):\n    assert {c}\n" for n, c in enumerate(checks))
    lay_out(
        project,
        {
            ".gitignore": "samples/\nlocal_*\nconftest.py",
            "conftest.py": "",
            "samples/a.csv": "",
            "local_rates.py": "",
        },
    )
    commit_all(lay_out(project, {"app.py": APP, "test_app.py": "from app import *\n" + tests}))
    result = fix(project, GIVE_UP, **user)
    assert result.tests.blocked == [f"test_app.py::test_{n}" for n in range(len(BLOCKED))]
    assert len(result.tests.still_failing) == len(BUGS) + 1
    assert all(flag in " ".join(result.warnings) for flag in BLOCKED.values())
    assert any("--mount conftest.py" in warning for warning in result.warnings)


def test_a_blocked_test_is_neither_clean_nor_proof(project, fix, user):
    test = "from app import *\ndef test_it():\n    assert allowed('100')\n"
    lay_out(project, {"app.py": APP, "test_app.py": test, "stats.py": FIXED})
    in_a_worker = {"test": "pytest -n 1", "python": sys.executable}  # It has xdist.
    result = fix(project, GIVE_UP, **in_a_worker, **user)
    assert (result.reason, fix.model.requests) == ("tests_blocked", [])
    bent = write("app.py", APP.replace("token == os", "token != os"))
    assert fix(project, [bent, GIVE_UP], request="it fails", **user).reason == "tests_blocked"


def test_a_test_that_is_skipped_only_here_is_named(project, fix, user):
    skips = (
        "import os, pytest\nneeds = pytest.mark.skipif(not os.getenv('SHOP_TOKEN'), reason='')\n"
        "@needs\ndef test_token(): pass\n@pytest.mark.skip\ndef test_idle(): pass\n"
    )
    result = fix(lay_out(project, {"test_skips.py": skips}), [FIX, FINISH], **user)
    assert (result.status, result.tests.not_run) == ("fixed", 1)
    assert "--env SHOP_TOKEN: test_skips.py::test_token." in result.summary


def test_a_module_that_was_renamed_is_no_missing_package(project, fix):
    files = {"helpers.py": "def one(): pass\n", "app.py": "from utils import one\n"}
    lay_out(project, files | {"test_stats.py": PASSING_TEST, "test_app.py": "import app\n"})
    result = fix(project, [write("app.py", "from helpers import one\n"), FINISH])
    assert (result.status, result.tests.blocked) == ("fixed", [])
