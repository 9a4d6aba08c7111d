"""Python projects, as they are really laid out and installed."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import devassist
from support.machine import for_tests, need, need_program, need_python, need_sandbox
from support.projects import BUGGY, FIXED, TESTS, commit_all, git, lay_out, make_venv, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, shell, write

UNITTEST = """import sys, unittest
from stats import mean
class Mean(unittest.TestCase):
    def test_cases(self):
        for values, wanted in (([0], 0), ([2, 4], 3)):
            with self.subTest(values):
                self.assertEqual(mean(values), wanted)
    def test_python(self):
        self.assertIn({marker!r}, sys.version + sys.prefix)
    @unittest.skip("later")
    def test_skipped(self):
        pass
"""
UNUSED_SDKS = ("anthropic", "google-genai")


def with_unittest(folder, marker=""):
    return lay_out(
        folder, {"stats.py": BUGGY, "tests/test_stats.py": UNITTEST.format(marker=marker)}
    )


def assert_fixed_by_unittest(result):
    assert (result.status, result.tests.fixed) == ("fixed", ["test_stats.Mean.test_cases"])
    assert result.tests.after.passed == 2


@pytest.mark.parametrize("version", ["3.8", "3.9", "3.10", "3.12", "3.13"])
def test_another_python_with_unittest_only(tmp_path, fix, version):
    project = with_unittest(tmp_path / "p", marker=f"{version}.")
    make_venv(project / ".venv", need_python(version))
    assert_fixed_by_unittest(fix(project, [FIX, FINISH]))


def test_an_environment_made_by_uv(tmp_path, fix, isolated_sandbox):
    project = with_unittest(tmp_path / "mes projets" / "café", marker="café/.venv")
    (tmp_path / "cpython").symlink_to(need_python("3.12").parent.parent)  # As uv names versions.
    uv = [need_program("uv"), "venv", "--offline", "-p", tmp_path / "cpython/bin/python"]
    subprocess.run(uv, cwd=project, check=True)
    assert_fixed_by_unittest(fix(project, [FIX, FINISH], sandbox=isolated_sandbox))


def test_an_environment_made_by_poetry(tmp_path, fix, monkeypatch):
    project = with_unittest(tmp_path / "p", marker="p/.venv")
    lay_out(project, {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n"})
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("POETRY_VIRTUALENVS_IN_PROJECT", "true")
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "cache"))
    poetry = for_tests("tools") / "bin/poetry"
    subprocess.run([poetry, "env", "use", sys.executable], cwd=project, check=True)
    assert_fixed_by_unittest(fix(project, [FIX, FINISH]))


@pytest.mark.parametrize("how", ["active", ".venv"])
def test_a_conda_environment(project, fix, monkeypatch, how):
    conda = for_tests("conda")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    lay_out(
        project,
        {"test_env.py": "import sys, ssl\ndef test_it():\n    assert '3.12.' in sys.version"},
    )
    monkeypatch.setenv("CONDA_PREFIX", str(conda)) if how == "active" else (
        project / how
    ).symlink_to(conda)
    assert fix(project, [FIX, FINISH]).tests.after.passed == 3


def test_an_interpreter_reached_through_a_stray_link(tmp_path, fix):
    (tmp_path / "local/bin").mkdir(parents=True)
    (tmp_path / "local/bin/python3.9").symlink_to(need_python("3.9"))
    project = with_unittest(tmp_path / "p", marker="3.9.")
    assert_fixed_by_unittest(fix(project, [FIX, FINISH], python=tmp_path / "local/bin/python3.9"))


def test_a_broken_environment_is_never_replaced_silently(project, fix):
    (lay_out(project, {".venv/pyvenv.cfg": "", ".venv/bin/x": ""}) / ".venv/bin/python").symlink_to(
        "gone"
    )
    result = fix(project, GIVE_UP)
    assert (result.reason, fix.model.requests) == ("broken_python", [])


def test_an_environment_cannot_have_other_folders_mounted(tmp_path, fix):
    outside = lay_out(tmp_path / "outside", {"bin/note": "canary"})
    project = with_unittest(tmp_path / "p")
    lay_out(make_venv(project / ".venv"), {"x.pth": f"{outside}\n"})
    with (project / ".venv/pyvenv.cfg").open("r+") as settings:
        text = settings.read()
        settings.seek(0)
        settings.write(f"home = {outside}/bin\n{text}")
    fix(project, shell(f"cat {outside}/bin/note"), GIVE_UP)
    assert "canary" not in fix.model.everything_sent


FINDER = """import sys
from importlib.util import spec_from_file_location
MAPPING = {{"stats": "{project}/lib/stats"}}
class Finder:
    def find_spec(name, *_):
        return spec_from_file_location(name, MAPPING[name] + ".py") if name in MAPPING else None
sys.meta_path.append(Finder)
"""


# Only with no sandbox does the copy have another path, which each style must be led to.
@pytest.mark.parametrize(
    ("kind", "style"),
    [("docker", "path"), ("namespace", "finder"), ("none", "path"), ("none", "finder")],
)
def test_an_editable_install_imports_the_edited_copy(tmp_path, fix, kind, style):
    project = with_unittest(tmp_path / "p")
    (project / "lib").mkdir()
    (project / "stats.py").rename(project / "lib/stats.py")
    finder = {"s.pth": "import __editable___s", "__editable___s.py": FINDER.format(project=project)}
    lay_out(
        make_venv(project / ".venv"), finder if style == "finder" else {"s.pth": f"{project}/lib"}
    )
    assert_fixed_by_unittest(
        fix(project, [write("lib/stats.py", FIXED), FINISH], sandbox=need_sandbox(kind))
    )


def test_a_src_layout_that_was_never_installed(tmp_path, fix):
    project = lay_out(
        tmp_path / "p", {"src/stats/__init__.py": BUGGY, "tests/test_stats.py": TESTS}
    )
    assert fix(project, [write("src/stats/__init__.py", FIXED), FINISH]).status == "fixed"


def test_doctests_with_no_pytest(tmp_path, fix):
    source = BUGGY.replace(
        "    return", '    """\n    >>> mean([2, 4])\n    3.0\n    """\n    return'
    )
    project = lay_out(tmp_path / "p", {"stats.py": source})
    make_venv(project / ".venv")
    repaired = source.replace("(len(values) + 1)", "len(values)")
    assert fix(project, [write("stats.py", repaired), FINISH]).tests.fixed == ["stats.mean"]


def test_a_sub_folder_of_a_monorepo(tmp_path, fix, any_sandbox):
    files = {
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["shared"]\n',
        "AGENTS.md": "Rules of the whole repository.",
        ".env": "TOKEN=canary",
        "shared/common.py": "ONE = 1\n",
        "other/test_other.py": "def test_other():\n    assert False\n",
        "apps/stats/stats.py": BUGGY,
        "apps/stats/test_stats.py": "import common\n" + TESTS,
    }
    root = commit_all(lay_out(tmp_path / "mono", files))
    calls = [
        call("get_file_content", file_path="../../shared/common.py"),
        write("../../shared/common.py", ""),
        shell("cat ../../.env; echo > ../../other/new.txt"),
    ]
    options = {"sandbox": any_sandbox, "dry_run": True, "patch": tmp_path / "fix.patch"}
    result = fix(root / "apps/stats", calls, [FIX, FINISH], **options)
    assert (result.status, result.changed) == ("fixed", ["stats.py"])
    assert fix.model.results[0] == "   1 ONE = 1" and fix.model.results[1].startswith("Error:")
    assert "whole repository" in fix.model.briefing and "canary" not in fix.model.everything_sent
    git(root / "apps/stats", "apply", tmp_path / "fix.patch")
    assert git(root, "status", "--short") == " M apps/stats/stats.py\n"


def test_a_git_worktree(project, fix, tmp_path):
    git(commit_all(project), "worktree", "add", "-q", tmp_path / "branch")
    before = tree(project)
    assert fix(tmp_path / "branch", [FIX, FINISH]).status == "fixed"
    assert tree(project) == before


def dependencies_of(name, extras=()):
    """The installed distributions that one needs, directly or not, by name."""
    found = {}
    for wanted in map(Requirement, metadata.requires(name) or ()):
        applies = (wanted.marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if wanted.name not in UNUSED_SDKS and (not wanted.marker or any(applies)):
            distribution = metadata.distribution(wanted.name)
            found[distribution.name] = distribution
            found |= dependencies_of(wanted.name, wanted.extras)
    return found


def link_or_copy(source, target):
    """A link writes no data. Much unwritten data stalls every container that stops meanwhile."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def install_devassist(site):
    """Put this checkout, and the packages that it needs, into another environment."""
    installed = {
        Path(distribution.locate_file(file.parts[0]))
        for distribution in dependencies_of("devassist-agent").values()
        for file in distribution.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    record = metadata.distribution("devassist-agent")
    installed |= {Path(file.locate()).parent for file in record.files if file.name == "METADATA"}
    checkout = Path(devassist.__file__).parents[1]
    ours = [checkout / "devassist", *checkout.glob("plugins/devassist_*")]
    for path in (*installed, *ours, checkout / "sandbox/devassist_sandbox"):
        if path.is_dir():
            shutil.copytree(path, site / path.name, copy_function=link_or_copy)
        else:
            link_or_copy(path, site / path.name)


@pytest.mark.parametrize("kind", ["docker", "namespace", "none"])
def test_a_user_who_is_not_root(script, kind):
    """Root's own Python may lie in a folder closed to others, so the user runs the system's."""
    need_sandbox(kind)
    need(os.getuid() == 0, "root")
    python = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    need(python.exists(), "a system Python of our version")
    groups = [os.stat("/var/run/docker.sock").st_gid] if kind == "docker" else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        install_devassist(make_venv(folder / "env", python))
        project = lay_out(folder / "p", {"stats.py": BUGGY, "test_stats.py": TESTS})
        for path in (folder, project, *project.iterdir()):
            os.chown(path, 1234, 1234)
        model = script(shell("id -u"), [write("new/made.py", ""), FIX, FINISH])
        done = subprocess.run(
            [
                folder / "env/bin/python",
                "-m",
                "devassist",
                "fix",
                "--json",
                "--sandbox",
                kind,
                *model.flags,
            ],
            cwd=project,
            env={"PATH": os.defpath, "HOME": name},
            user=1234,
            group=1234,
            extra_groups=groups,
            capture_output=True,
        )
        assert json.loads(done.stdout or "{}").get("status") == "fixed", done.stderr
        assert model.results[0].startswith("Exit code 0\n1234\n")
        assert {path.stat().st_uid for path in project.rglob("*")} == {1234}
