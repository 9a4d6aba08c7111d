"""What the pytest and unittest runners share."""

import posixpath
import re

from devassist import Launch, ProjectView, Runner, Selection, SuiteCommand

from .probe import probe_files

HAS_MODULES = """\
import importlib.util, sys
print(*(name for name in sys.argv[1:] if importlib.util.find_spec(name)))
"""
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
STARTS_A_MODULE = re.compile(r"python -m (\w+)")
TEST_FILE = re.compile(r"test.*\.py|.*_tests?\.py")


class PythonRunner(Runner):
    """A runner that the probe joins, wherever in the command it starts."""

    language = "python"
    can_select = True
    can_share = True

    def prepare(self, command: str, selection: Selection) -> Launch:
        return Launch(env={"DEVASSIST_STARTUP": "devassist_probe.startup"}, files=probe_files())

    def is_test_file(self, path: str) -> bool:
        return TEST_FILE.fullmatch(posixpath.basename(path)) is not None


def is_installed(module: str, project: ProjectView) -> bool:
    """Whether the tests' environment has pytest, or one of its two plugins that matter here."""
    answer = project.run("python", "-c", HAS_MODULES, "pytest", "pytest_django", "pytest_cov")
    return module in answer.output.split()


def runnable(project: ProjectView) -> list[SuiteCommand]:
    """The declared commands, without the steps of a recipe whose module is not installed."""
    commands = []
    for each in project.declared:
        steps = each.command.split(" && ")
        if len(steps) > 1 and not each.command.startswith("cd "):
            modules = STARTS_A_MODULE.findall(each.command)
            absent = {*modules} - {
                *project.run("python", "-c", HAS_MODULES, *modules).output.split()
            }
            steps = [step for step in steps if absent.isdisjoint(STARTS_A_MODULE.findall(step))]
        if steps:
            commands.append(SuiteCommand(" && ".join(steps), each.source, each.is_fallback))
    return commands


def needs_manage_py(project: ProjectView) -> bool:
    """Whether it is a Django project that pytest is not set up for."""
    if "django" not in project.text("manage.py"):
        return False
    settings = "".join(project.text(name) for name in (*PYTEST_SETTINGS, "conftest.py"))
    return not (is_installed("pytest_django", project) and "django" in settings.lower())


def files_with_doctests(project: ProjectView) -> list[str]:
    """The modules that hold doctests, if the project has no other tests."""
    if project.test_files:
        return []
    example = re.compile(r"^\s*>>> ", re.MULTILINE)
    return [p for p in project.paths if p.endswith(".py") and example.search(project.text(p))]


def with_sources(commands: list[SuiteCommand], project: ProjectView) -> list[SuiteCommand]:
    """Put `src` on the path. An installed copy, or none, would leave the edited code untested."""
    sources = [path for path in project.paths if re.fullmatch(r"src/.*\.py", path)]
    if not sources or "src/__init__.py" in sources:
        return commands
    path = 'PYTHONPATH="$PWD/src:$PYTHONPATH"'
    changed = []
    for each in commands:
        prefix = f"export {path};" if " && " in each.command else path
        changed.append(SuiteCommand(f"{prefix} {each.command}", each.source, each.is_fallback))
    return changed
