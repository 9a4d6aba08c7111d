"""What works on this machine, found by trying it."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from devassist_sandbox import SandboxError

from ..environment.pool import AUTOMATIC
from ..environment.run_environment import Workbench
from ..events.bus import Events
from ..models.keys import Keys
from ..models.selection import choose_models
from ..plugins.manager import PluginHost
from ..project.scan import repository_root
from ..proof.checks import Checks
from ..runners.base import Runner
from ..session.start import project_at
from ..settings.sources import load_settings
from ..util.errors import EnvironmentProblem, UsageError
from ..util.storage import home
from ..util.text import counted

SANDBOX_ADVICE = {
    "docker": "Start Docker or Podman, join the docker group, or set DOCKER_HOST.",
    "namespace": "It needs Linux with user namespaces. On Ubuntu 24.04:"
    " sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0",
}


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "note", "fail"]
    detail: str
    advice: str = ""


def examine(path: str) -> list[Finding]:
    """It runs none of the project's tests, and calls no model."""
    findings = [_records()]
    events = Events()
    try:
        findings.extend(_examine_project(path, events))
    except UsageError as error:
        findings.append(Finding("settings", "fail", str(error)))
    except (EnvironmentProblem, SandboxError) as error:
        findings.append(Finding("project", "fail", str(error)))
    return findings + [Finding("warning", "note", warning) for warning in events.warnings]


def _records() -> Finding:
    existing = next(folder for folder in (home(), *home().parents) if os.path.exists(folder))
    if existing.is_dir() and os.access(existing, os.W_OK):
        return Finding("records", "ok", str(home()))
    return Finding("records", "fail", f"cannot write to {home()}", "Set DEVASSIST_HOME.")


def _examine_project(path: str, events: Events) -> Iterator[Finding]:
    project = project_at(path)
    root = repository_root(project)
    settings = load_settings({}, project, root, events.warn)
    with PluginHost(events.warn, settings) as plugins:
        plugins.start_mcp_servers()
    yield Finding("plugins", "ok", f"{counted(len(plugins.tools), 'tool')} loaded")
    keys = Keys(plugins.providers)
    rungs = choose_models(settings, plugins.providers, keys, "fix", None).ladder
    ladder = ",".join(rung.spec for rung in rungs)
    if any(rung.provider.reads_text for rung in rungs):
        yield Finding("model", "ok", f"{ladder} (not called)")
    else:
        advice = "It repairs small slips in Python. For the rest, and for ask and run, set --model."
        yield Finding("model", "note", ladder, advice)

    def bench_with(kind: str) -> Workbench:
        own = dataclasses.replace(settings, sandbox=kind, setup=None, build_image=False)
        return Workbench(project, root, own, plugins.sandboxes, keys.variables, events)

    working = []
    for kind in AUTOMATIC if settings.sandbox == "auto" else (settings.sandbox,):
        if kind not in plugins.sandboxes:
            raise UsageError(f"there is no sandbox {kind!r}")
        try:
            plugins.sandboxes[kind].start(bench_with(kind).spec).close()
        except SandboxError as error:
            yield Finding(kind, "note", str(error), SANDBOX_ADVICE.get(kind, ""))
        else:
            working.append(kind)
            yield Finding(kind, "ok", "a sandbox starts")
    if not working:
        yield Finding("sandbox", "fail", "none works", "--sandbox none runs code unisolated.")
        return
    with bench_with(working[0]) as bench:
        release = bench.workspace.run(["python", "--version"]).output.strip()
        source = bench.sandboxes.built_image or settings.image or bench.spec.python
        yield Finding("python", "ok", f"{release}, {source}")
        size = sum(entry.size for entry in bench.snapshot.entries) / 1024**2
        files = counted(len(bench.snapshot.paths), "file")
        yield Finding("project", "ok", f"{project}: {files}, {size:.1f} MB")
        yield _test_command(bench, plugins.runners, events)


def _test_command(bench: Workbench, runners: Sequence[Runner], events: Events) -> Finding:
    if bench.settings.test:
        return Finding("tests", "ok", f"{bench.settings.test} (not run)")
    suite = Checks(bench, runners, events, None).detect(bench.workspace)[0]
    source = f"from {suite.source}; " if suite.source else ""
    return Finding("tests", "ok", f"{suite.command} ({source}not run)")
