"""One run, from its arguments to its result. Every way of ending is a result, and is recorded."""

import os
import time
from collections.abc import Collection, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from devassist_sandbox import FileError, SandboxError

from .delivery import deliver, diff_text, patch_file_of
from .ending import Ending, ending_of, ending_of_broken_run, ending_of_failure
from .errors import Conflict, EnvironmentProblem, UsageError
from .events import Events, Listener
from .guard.budget import LimitReached
from .journal.store import JOURNAL_VERSION, RunRecord
from .loop.acting import Actor
from .loop.goals import GOALS
from .loop.judging import Judge, chosen_verifiers
from .loop.ladder import Ladder
from .loop.machine import Loop
from .loop.state import State
from .models.choice import choose_rungs
from .models.client import ModelClient
from .models.keys import Keys
from .models.protocol import Provider, ProviderError, ToolCall
from .plugin_host import PluginHost
from .project.sandboxes import AUTOMATIC
from .project.survey import repository_root
from .result import Result, Usage
from .settings.schema import Settings, for_the_record
from .settings.sources import load_settings
from .text import well_formed, without_keys
from .tools.absent import without_absent_tools
from .tools.run_context import RunContext
from .tools.toolbox import Toolbox
from .workbench import Workbench

MAX_REQUEST_CHARACTERS = 100_000
FAILURES = (
    UsageError,
    EnvironmentProblem,
    SandboxError,
    FileError,
    ProviderError,
    LimitReached,
    Conflict,
    KeyboardInterrupt,
)


def execute(
    command: str,
    path: str | os.PathLike[str],
    request: str | None,
    options: Mapping[str, object] | Settings,
    listeners: Iterable[Listener] = (),
    *,
    providers: Iterable[Provider] = (),
    began: float | None = None,
) -> Result:
    """Whole `Settings` are taken as they are. `providers` join those of the plugins.

    The time cap counts from `began`, by the monotonic clock.
    """
    began = began or time.monotonic()
    events = Events(*listeners)
    try:
        project, request = project_at(path), _checked(request, command)
        root = repository_root(project)
        if not isinstance(options, Settings):
            options = load_settings(options, project, root, events.warn)
        with PluginHost(events.warn, options) as plugins:
            plugins.providers |= {provider.name: provider for provider in providers}
            return Run(command, project, root, request, options, plugins, events, began).execute()
    except FAILURES as error:
        status, reason, summary = ending_of_failure(error)
        return Result(status=status, reason=reason, summary=summary, warnings=events.warnings)


def project_at(path: str | os.PathLike[str]) -> Path:
    given = os.path.expanduser(path)
    if not os.path.exists(given):
        raise UsageError(f"{given}: no such folder")
    if not os.path.isdir(given):
        raise UsageError(f"{given} is a file; give the project's folder")
    if not os.access(given, os.R_OK | os.X_OK):
        raise UsageError(f"{given}: this user may not read it")
    project = Path(given).resolve()
    if project == project.parent:
        raise UsageError(f"{given} is the whole file system; give the project's folder")
    return project


def check_sandbox_choice(choice: str, kinds: Collection[str]) -> None:
    usable = ["auto"] * all(kind in kinds for kind in AUTOMATIC) + list(kinds)
    if not usable:
        raise UsageError("no plugin offers a sandbox; see `devassist plugins`")
    if choice not in usable:
        raise UsageError(f"--sandbox must be {', '.join(usable)}; not {choice!r}")


def _checked(request: str | None, command: str) -> str | None:
    request = well_formed(request or "").strip()
    if len(request) > MAX_REQUEST_CHARACTERS:
        raise UsageError(f"the request is over {MAX_REQUEST_CHARACTERS:,} characters")
    if not request and command != "fix":
        raise UsageError(f"{command} needs a {'question' if command == 'ask' else 'task'}")
    return request or None


class Run:
    def __init__(
        self,
        command: str,
        project: Path,
        root: Path,
        request: str | None,
        settings: Settings,
        plugins: PluginHost,
        events: Events,
        began: float,
    ) -> None:
        self.command, self.request, self.events = command, request, events
        self.settings, self.plugins = settings, plugins
        self.patch_file = patch_file_of(settings)
        check_sandbox_choice(settings.sandbox, plugins.sandboxes)
        self.keys = Keys(plugins.providers)
        events.keys = self.keys.values()
        self.rungs = choose_rungs(settings, plugins.providers, self.keys, command, request)
        self.verifiers = chosen_verifiers(settings.verify, plugins.verifiers)
        if any(rung.provider.reads_text for rung in self.rungs):  # No other would call them.
            plugins.start_mcp_servers()
        has_gaps = any(plugin.state != "loaded" for plugin in plugins.plugins)
        usable = without_absent_tools(settings, plugins.tools, has_gaps, events.warn)
        self.toolbox = Toolbox(plugins.tools, command, usable)
        may_change = self.toolbox.permissions.may_change_files
        self.bench = Workbench(
            project,
            root,
            settings,
            plugins.sandboxes,
            self.keys.variables,
            events,
            may_change,
            began,
        )
        self.context = RunContext(self.bench, events)
        self.goal = GOALS[command](request, self.bench, events, self._suspects)
        self.state = State()

    def execute(self) -> Result:
        record = self._open_record()
        pace, events = self.bench.pace, self.events
        clients = [ModelClient(rung, pace, events) for rung in self.rungs]
        loop = Loop(
            self.goal,
            Ladder(clients, self.settings.max_iterations),
            Actor(self.toolbox, self.context, pace.budget, events),
            Judge(self.goal, self.verifiers, self.context),
            events,
        )
        with self.bench:
            try:
                loop.run(self.state)
                ending = ending_of(self.state, self.goal)
            except FAILURES as error:
                ending = ending_of_broken_run(error, self.state, self.goal)
            ending = deliver(ending, self.bench, record, self.patch_file)
            result = self._result(ending, record)
            self.events.emit("loop_complete", result=result.to_dict())
        return result

    def _open_record(self) -> RunRecord:
        record = RunRecord.create()
        early_warnings = list(self.events.warnings)
        self.events.listeners += [record.append, self.plugins.on_event]
        self.events.emit(
            "run_started",
            version=JOURNAL_VERSION,
            release=version("devassist-agent"),
            run=record.id,
            command=self.command,
            project=str(self.bench.project),
            cwd=os.getcwd(),
            request=self.request,
            model=",".join(rung.spec for rung in self.rungs),
            settings=for_the_record(self.settings),
            warnings=early_warnings,
        )
        return record

    def _suspects(self) -> str:
        """The harness calls the tool as a model would, so a plugin's ranking would serve too."""
        result = self.toolbox.call(ToolCall("", "locate_fault", "{}"), self.context)
        return "" if result.is_error or result.text.startswith("No suspects") else result.text

    def _result(self, ending: Ending, record: RunRecord) -> Result:
        bench, budget = self.bench, self.bench.pace.budget
        rung = self.rungs[self.state.rung]
        return Result(
            status=ending.status,
            reason=ending.reason,
            run=record.id,
            summary=without_keys(well_formed(ending.summary), self.events.keys),
            model=rung.spec,
            sandbox=bench.sandboxes.kind if bench.has("sandboxes") else None,
            iterations=self.state.iterations,
            changed=[well_formed(change.path) for change in ending.patch],
            applied=ending.applied,
            patch=diff_text(ending.patch, bench.project, bench.root),
            tests=ending.tests,
            verifiers=list(ending.verifiers),
            usage=Usage(
                input_tokens=budget.input_tokens,
                output_tokens=budget.output_tokens,
                cost_usd=None if self.state.history and rung.price is None else budget.cost_usd,
                tool_calls=budget.tool_calls,
                seconds=round(budget.seconds, 2),
            ),
            warnings=self.events.warnings,
        )
