"""The project's test command: choosing it, and running it with our probe inside."""

import functools
import json
import math
import posixpath
import re
import shlex
import weakref
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import Any

from devassist_sandbox import CommandResult, Sandbox

from ..project.snapshot import Snapshot
from ..project.workspace import Workspace
from .devassist_probe.selection import is_selected
from .outcomes import SuiteRun
from .reports import events_in, read_run

HAS_MODULES = """\
import importlib.util, sys
print(*(name for name in sys.argv[1:] if importlib.util.find_spec(name)))
"""
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")

_has_probe: weakref.WeakSet[Sandbox] = weakref.WeakSet()


@dataclass
class Repeats:
    """Asks a run to repeat its failures as it ends, if that is quick."""

    settings: dict[str, float]
    outcomes: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Suite:
    command: str
    is_custom: bool
    loop_seconds: float = math.inf

    def run(
        self,
        workspace: Workspace,
        timeout: float,
        *,
        only: Collection[str] | None = None,
        selection: str = "",
        repeats: Repeats | None = None,
    ) -> SuiteRun:
        """`only` holds ids and files. Any runner but pytest and unittest runs whole."""
        plan = {"selection": selection, "repeats": repeats and repeats.settings}
        result, report, xml_files = self._execute(workspace, timeout, only, **plan)
        if repeats:
            repeats.outcomes = [fields.get("outcomes", {}) for fields in _told(report)]
        is_whole = only is None and not selection
        run = read_run(result, report, xml_files, heed_exit_code=self.is_custom and is_whole)
        for name, case in list(run.results.items()) if selection else []:
            if case.covers and not _may_hold(case.covers, selection):
                del run.results[name]
        return run

    def drive(
        self,
        workspace: Workspace,
        timeout: float,
        driver: str,
        params: Mapping[str, Any],
        only: Collection[str] | None = None,
    ) -> list[dict[str, Any]]:
        """What a driver (see `devassist_probe.driving`) told the host, up to the time-out."""
        _, report, _ = self._execute(workspace, timeout, only, driver=driver, params=params)
        return _told(report, driver)

    def _execute(
        self, workspace: Workspace, timeout: float, only: Collection[str] | None, **plan: Any
    ) -> tuple[CommandResult, str, list[bytes]]:
        sandbox = workspace.sandbox
        plan = {
            "selection": "",
            "driver": None,
            "params": {},
            "repeats": None,
            "loop_seconds": self.loop_seconds,
        } | plan
        plan["only"] = None if only is None else list(only)
        plan["report"] = sandbox.scratch_path("report.jsonl")
        probe = {} if sandbox in _has_probe else _probe_sources()
        sandbox.add_modules({**probe, "plan.json": json.dumps(plan)})
        _has_probe.add(sandbox)
        env = {
            "DEVASSIST_STARTUP": "devassist_probe.startup",
            "DEVASSIST_PLAN": sandbox.scratch_path("modules/plan.json"),
        }
        result, xml_files = workspace.run_tests(self.command, timeout=timeout, env=env)
        return result, sandbox.take("report.jsonl"), xml_files


def _told(report: str, driver: str = "") -> list[dict[str, Any]]:
    told = []
    for event in events_in(report):
        if event["event"] == "driver_error" and driver:
            raise RuntimeError(f"{driver} failed: {event.get('text')}")
        if event["event"] == "driver":
            told.append(event.get("fields", {}))
    return told


def _may_hold(uncollected: str, selection: str) -> bool:
    return is_selected(selection, uncollected, "") or selection.startswith(uncollected)


@functools.cache
def _probe_sources() -> dict[str, str]:
    files = (resources.files(__package__) / "devassist_probe").iterdir()
    return {f"devassist_probe/{f.name}": f.read_text("utf-8") for f in files if f.is_file()}


def default_suite(workspace: Workspace, snapshot: Snapshot) -> Suite:
    ask = ["python", "-c", HAS_MODULES, "pytest", "pytest_django"]
    installed = workspace.sandbox.run(ask, timeout=60).output.split()
    settings = "".join(snapshot.text(name) for name in (*PYTEST_SETTINGS, "conftest.py"))
    pytest_knows_django = "pytest_django" in installed and "django" in settings.lower()
    if "django" in snapshot.text("manage.py") and not pytest_knows_django:
        command = "python manage.py test --noinput"
    elif "pytest" in installed:
        command = "python -m pytest"
    else:
        command = _unittest_command(snapshot)
    # An installed copy of a src layout, or none, would leave the edited code untested.
    sources = [path for path in snapshot.paths if re.fullmatch(r"src/.*\.py", path)]
    if sources and "src/__init__.py" not in sources:
        command = f'PYTHONPATH="$PWD/src:$PYTHONPATH" {command}'
    return Suite(command, is_custom=False)


def doctest_suite(suite: Suite, snapshot: Snapshot) -> Suite | None:
    """For a library whose only tests are in its docstrings."""
    example = re.compile(r"^\s*>>> ", re.MULTILINE)
    files = [p for p in snapshot.paths if p.endswith(".py") and example.search(snapshot.text(p))]
    if suite.is_custom or not files:
        return None
    if "-m pytest" in suite.command:
        return replace(suite, command=f"{suite.command} --doctest-modules {shlex.join(files)}")
    modules = [re.sub(r"^src/|(/__init__)?\.py$", "", file).replace("/", ".") for file in files]
    command = f"python -m devassist_probe.doctests {shlex.join(modules)}"
    return replace(suite, command=suite.command.partition("python -m")[0] + command)


def python_test_files(snapshot: Snapshot) -> list[str]:
    """Those in the usual places: at the top, in a package there, or under a test folder."""
    return [
        path
        for path in snapshot.paths
        if re.fullmatch(r"test.*\.py", posixpath.basename(path))
        and re.match(r"$|src$|(.*/)?tests?(/|$)", _import_root(path, snapshot))
        and not snapshot.ignore.ignored_part(path)
    ]


def _import_root(path: str, snapshot: Snapshot) -> str:
    folder = posixpath.dirname(path)
    while folder and f"{folder}/__init__.py" in snapshot:
        folder = posixpath.dirname(folder)
    return folder


def _unittest_command(snapshot: Snapshot) -> str:
    roots = {_import_root(path, snapshot) or "." for path in python_test_files(snapshot)}
    if len(roots) > 1:
        return f"python -m devassist_probe.discover {shlex.join(sorted(roots))}"
    return "python -m unittest discover" + "".join(f" -s {shlex.quote(r)}" for r in roots - {"."})
