"""`devassist hook`: its model, and which endings stop a commit."""

import json
import os
from pathlib import Path

import pytest

from support.projects import BUGGY, FIXED, TESTS, commit_all, lay_out, make_venv
from support.scripted import FINISH, FIX, GIVE_UP

UNTESTED = "This commit is NOT tested."
BLOCKED = 'import os\n\n\ndef test_account():\n    assert os.environ["SHOP_ACCOUNT"]\n'


def test_nothing_but_its_own_flag_takes_it_online(cli, project, script, monkeypatch):
    """Any one of these would choose a model for `fix`, or a critic."""
    model = script([FIX, FINISH])
    monkeypatch.setenv("DEVASSIST_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("DEVASSIST_MODEL", "chat:scripted")
    monkeypatch.setenv("DEVASSIST_CRITIC", "chat:judge")
    lay_out(project, {".env": "DEVASSIST_MODEL=chat:scripted\n"})
    config = Path(os.environ["XDG_CONFIG_HOME"])
    lay_out(config, {"devassist/config.toml": 'model = "chat:scripted"\n'})
    done = cli("hook", "--json", cwd=project)
    result = json.loads(done.stdout)
    assert (done.returncode, result["model"], result["applied"]) == (1, "offline", True)
    assert not model.requests and (project / "stats.py").read_text() != BUGGY


def test_a_named_model_is_called_only_while_tests_fail(cli, project, script):
    model = script([FIX, FINISH])
    assert cli("hook", *model.flags, cwd=project).returncode == 1
    assert (project / "stats.py").read_text() == FIXED
    assert cli("hook", *model.flags, cwd=project).returncode == 0
    assert len(model.requests) == 1


@pytest.mark.parametrize(("steps", "flags"), [([FIX, FINISH], ["--dry-run"]), (GIVE_UP, [])])
def test_failing_tests_stop_the_commit_with_nothing_applied(cli, project, script, steps, flags):
    assert cli("hook", *script(steps).flags, *flags, cwd=project).returncode == 1
    assert (project / "stats.py").read_text() == BUGGY


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No test passed"),
        ({"test_account.py": BLOCKED}, "--env SHOP_ACCOUNT"),
        ({"test_stats.py": "import absent_package\n" + TESTS}, "absent_package"),
        ({"test_stats.py": TESTS, "conftest.py": "import absent_package\n"}, "absent_package"),
    ],
)
def test_with_nothing_to_judge_by_it_warns_and_passes(cli, tmp_path, monkeypatch, files, cause):
    monkeypatch.setenv("SHOP_ACCOUNT", "1")
    done = cli("hook", cwd=lay_out(tmp_path / "project", {"stats.py": FIXED} | files))
    assert done.returncode == 0, done.stderr
    assert UNTESTED in done.stderr and cause in done.stderr


def test_a_blocked_test_among_passing_ones_is_named(cli, project, monkeypatch):
    monkeypatch.setenv("SHOP_ACCOUNT", "1")
    done = cli("hook", cwd=lay_out(project, {"stats.py": FIXED, "test_account.py": BLOCKED}))
    assert done.returncode == 0 and "1 blocked test" in done.stderr
    # A real failure stops the commit, although its fix is held for the blocked test's sake.
    uses_mean = "import os, stats\ndef test_it():\n    stats.mean([os.environ['SHOP_ACCOUNT']])\n"
    done = cli("hook", cwd=lay_out(project, {"stats.py": BUGGY, "test_account.py": uses_mean}))
    assert done.returncode == 6


@pytest.mark.parametrize(
    ("flags", "code"), [(["--test", "no-such-runner"], 5), (["--max-iterations", "0"], 2)]
)
def test_a_wrong_setting_stops_the_commit(cli, project, flags, code):
    done = cli("hook", *flags, cwd=project)
    assert done.returncode == code and len(done.stderr.splitlines()) == 1


def test_python_by_name_is_not_the_hooks_own(cli, project, tmp_path, monkeypatch):
    for name in ("theirs", "py_env-python3"):
        make_venv(tmp_path / name)
        monkeypatch.setenv("PATH", str(tmp_path / name / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "py_env-python3"))
    monkeypatch.setenv("PRE_COMMIT", "1")
    done = cli("hook", "--python", "python3", "--verbose", cwd=project)
    assert f"with {tmp_path}/theirs/bin/python3" in done.stderr


def test_an_import_that_the_commit_brings_and_nothing_provides_stops_it(cli, project):
    case = "import stats, unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
    commit_all(lay_out(project, {"stats.py": FIXED, "test_stats.py": case}))
    make_venv(project / ".venv")
    done = cli("hook", cwd=lay_out(project, {"stats.py": "import mathh\n" + FIXED}))
    assert done.returncode == 1 and "cannot import mathh" in done.stdout
    assert cli("hook", "--test", "python -m pytets", cwd=project).returncode == 1


def test_a_tools_environment_on_the_path_is_not_the_active_one(cli, project, tmp_path, monkeypatch):
    make_venv(tmp_path / "tools")
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{os.defpath}")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "py_env-python3"))
    monkeypatch.setenv("PRE_COMMIT", "1")
    monkeypatch.delenv("VIRTUAL_ENV_PROMPT", raising=False)
    assert cli("hook", cwd=project).returncode == 1
