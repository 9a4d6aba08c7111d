"""unittest, with Django's runner and the scripts that projects build on it."""

import posixpath
import re
import shlex
from collections.abc import Collection

from devassist import ProjectView, SuiteCommand

from .python import (
    PythonRunner,
    files_with_doctests,
    is_installed,
    needs_manage_py,
    runnable,
    with_sources,
)

STARTS_PYTHON = re.compile(r"(^|\s)python ")
STARTS_A_SCRIPT = re.compile(r"(^|&& )(bash |sh |make |\./)")


class UnittestRunner(PythonRunner):
    """Finds the command for unittest, for Django's runner or for a project's own script."""

    name = "unittest"
    priority = -20

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        """Django's or the declared commands, then discovery, then shell scripts."""
        declared = [each for each in runnable(project) if "-m pytest" not in each.command]
        commands = [each for each in declared if STARTS_PYTHON.search(each.command)]
        if needs_manage_py(project):
            commands.insert(0, SuiteCommand("python manage.py test --noinput", "manage.py"))
        elif not is_installed("pytest", project):
            commands.append(SuiteCommand(_discovery(project), is_fallback=True))
            if files := files_with_doctests(project):
                commands.append(SuiteCommand(_doctests(files), is_fallback=True))
        # A shell script may install or lint as well, so it serves only if nothing else does.
        commands += [
            SuiteCommand(each.command, each.source, is_fallback=True)
            for each in declared
            if project.test_files and STARTS_A_SCRIPT.search(each.command)
        ]
        return with_sources(commands, project)


def _discovery(project: ProjectView) -> str:
    """From the usual places: the top, a package there, or a test folder."""
    paths = set(project.paths)
    roots = {
        _import_root(path, paths)
        for path in paths
        if re.fullmatch(r"test.*\.py", posixpath.basename(path)) and path in project.test_files
    }
    roots = {root or "." for root in roots if re.match(r"$|src$|(.*/)?tests?(/|$)", root)}
    if len(roots) > 1:
        return f"python -m devassist_probe.discover {shlex.join(sorted(roots))}"
    start = "".join(f" -s {shlex.quote(root)}" for root in roots - {"."})
    return f"python -m unittest discover{start}"


def _import_root(path: str, paths: Collection[str]) -> str:
    folder = posixpath.dirname(path)
    while folder and f"{folder}/__init__.py" in paths:
        folder = posixpath.dirname(folder)
    return folder


def _doctests(files: list[str]) -> str:
    modules = [re.sub(r"^src/|(/__init__)?\.py$", "", file).replace("/", ".") for file in files]
    return f"python -m devassist_probe.doctests {shlex.join(modules)}"
