"""The checks of `devassist doctor`: what works on this machine, found by trying it."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from devassist_sandbox import SandboxError

from ..environment.pool import AUTOMATIC
from ..environment.run_environment import RunEnvironment
from ..events.bus import Events
from ..models.keys import Keys
from ..models.selection import choose_models
from ..plugins.manager import PluginManager
from ..project.scan import repository_root
from ..proof.suite_finder import SuiteFinder
from ..proof.trials import Trials
from ..runners.base import Runner
from ..runners.outcomes import COMMAND
from ..settings.sources import load_settings
from ..util.errors import EnvironmentProblem, UsageError
from ..util.paths import project_at
from ..util.storage import home
from ..util.text import counted, some_of

LISTING_SECONDS = 180
SANDBOX_ADVICE = {
    "namespace": "It needs Linux with user namespaces. On Ubuntu 24.04:"
    " sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0",
}


@dataclass(frozen=True)
class Diagnosis:
    """The outcome of one check, with advice if something is amiss."""

    name: str
    state: Literal["ok", "note", "fail"]
    detail: str
    advice: str = ""


def examine(path: str) -> list[Diagnosis]:
    """Check the machine and the project.

    It calls no model. It lists the project's tests, and runs them only if their runner cannot list.
    """
    findings = [_records()]
    events = Events()
    try:
        findings.extend(_examine_project(path, events))
    except UsageError as error:
        findings.append(Diagnosis("settings", "fail", str(error)))
    except (EnvironmentProblem, SandboxError) as error:
        findings.append(Diagnosis("project", "fail", str(error)))
    return findings + [Diagnosis("warning", "note", warning) for warning in events.warnings]


def _records() -> Diagnosis:
    existing = next(folder for folder in (home(), *home().parents) if os.path.exists(folder))
    if existing.is_dir() and os.access(existing, os.W_OK):
        return Diagnosis("records", "ok", str(home()))
    return Diagnosis("records", "fail", f"cannot write to {home()}", "Set DEVASSIST_HOME.")


def _examine_project(path: str, events: Events) -> Iterator[Diagnosis]:
    project = project_at(path)
    root = repository_root(project)
    settings = load_settings({}, project, root, events.warn)
    with PluginManager(events.warn, settings) as plugins:
        plugins.start_mcp_servers()
    yield Diagnosis("plugins", "ok", f"{counted(len(plugins.tools), 'tool')} loaded")
    keys = Keys(plugins.providers)
    models = choose_models(settings, plugins.providers | plugins.planners, keys, "fix", None)
    ladder = models.spec
    if models.language_models:
        yield Diagnosis("model", "ok", f"{ladder} (not called)")
    else:
        advice = "It repairs small slips in Python. For the rest, and for ask and run, set --model."
        yield Diagnosis("model", "note", ladder, advice)

    def environment_with(kind: str) -> RunEnvironment:
        own = dataclasses.replace(
            settings, sandbox=kind, setup=None, build_image=False, test_timeout=LISTING_SECONDS
        )
        return RunEnvironment(project, root, own, plugins.sandboxes, keys.variables, events)

    working = []
    kinds = AUTOMATIC if settings.sandbox == "auto" else (settings.sandbox,)
    for kind in kinds:
        if kind not in plugins.sandboxes:
            raise UsageError(f"there is no sandbox {kind!r}")
        try:
            plugins.sandboxes[kind].start(environment_with(kind).spec).close()
        except SandboxError as error:
            yield Diagnosis(kind, "note", str(error), SANDBOX_ADVICE.get(kind, error.advice))
        else:
            working.append(kind)
            yield Diagnosis(kind, "ok", "a sandbox starts")
    if not working:
        yield Diagnosis("sandbox", "fail", "none works", "--sandbox none runs code unisolated.")
        return
    with environment_with(working[0]) as environment:
        release = environment.workspace.run(["python", "--version"]).output.strip()
        source = environment.sandboxes.built_image or settings.image or environment.spec.python
        yield Diagnosis("python", "ok", f"{release}, {source}")
        size = sum(entry.size for entry in environment.snapshot.entries) / 1024**2
        files = counted(len(environment.snapshot.paths), "file")
        yield Diagnosis("project", "ok", f"{project}: {files}, {size:.1f} MB")
        yield from _tests(environment, plugins.runners, events, has_setup=bool(settings.setup))


def _tests(
    environment: RunEnvironment, runners: Sequence[Runner], events: Events, has_setup: bool
) -> Iterator[Diagnosis]:
    """The test command, and what a listing with it finds."""
    finder = SuiteFinder(environment, runners, Trials(environment, events))
    first, *others = finder.candidates(environment.workspace)
    if problem := finder.unknown_kind(first):
        yield Diagnosis("tests", "fail", str(problem))
        return
    suite = finder.best(first, finder.listing(first), others)
    run = finder.listing(suite)
    source = f" (from {suite.source})" if suite.source and not suite.is_custom else ""
    yield Diagnosis("command", "ok", f"{suite.command}{source}")
    for language, reason in finder.left_out.items():
        yield Diagnosis(language, "note", reason, "Until it can, a patch to such code is held.")
    tests = [case for case in run.results.values() if case.covers is None and case.id != COMMAND]
    unloaded = [case for case in run.results.values() if case.covers is not None]
    if cause := finder.obstacles.why_nothing_can_start(run):
        advice = "`doctor` does not run --setup." if has_setup else ""
        yield Diagnosis("tests", "note" if has_setup else "fail", f"cannot start: {cause}", advice)
    elif run.timed_out:
        yield Diagnosis("tests", "note", f"not listed within {LISTING_SECONDS} s")
    elif run.runner == "exit_code":
        yield Diagnosis("tests", "note", "no outcome for each test, so only the exit code counts")
    elif tests:
        files = counted(len({case.file for case in tests}), "file")
        found = f"{counted(len(tests), 'test')} in {files} ({run.runner}), such as {tests[0].id}"
        yield Diagnosis("tests", "ok", found)
    elif not unloaded:
        yield Diagnosis("tests", "note", "none found", "Give `fix` a request, or pass --test CMD.")
    if unloaded and not cause and run.runner != "exit_code":
        names = some_of([case.id for case in unloaded], 3)
        yield Diagnosis("tests", "note", f"cannot load: {names}", unloaded[0].headline)
