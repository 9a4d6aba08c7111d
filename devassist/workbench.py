"""The project as one run sees it: snapshot, sandboxes, tests and proof, each made on first use."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from devassist_sandbox import Sandbox, SandboxSpec

from .errors import EnvironmentProblem
from .events import Events
from .guard.budget import Budget
from .hooks import SandboxKind
from .limits import Limits
from .pace import Pace
from .project.history import earlier_texts
from .project.installing import install_project
from .project.opening import sandbox_spec
from .project.patch import Patch
from .project.sandboxes import Sandboxes
from .project.snapshot import Snapshot
from .project.survey import Survey, survey
from .project.workspace import Workspace
from .settings.schema import DEFAULT_MAX_COST, Settings
from .text import clip
from .verify.baseline import Baseline, take_baseline
from .verify.obstacles import Obstacles
from .verify.proof import Proof
from .verify.protection import Protection
from .verify.suite import Suite, default_suite


class Workbench(contextlib.ExitStack):
    def __init__(
        self,
        project: Path,
        root: Path,
        settings: Settings,
        kinds: Mapping[str, SandboxKind],
        key_variables: Collection[str],
        events: Events,
        may_change: bool = True,
        began: float | None = None,
    ) -> None:
        super().__init__()
        limits = Limits(
            max_cost=settings.max_cost or DEFAULT_MAX_COST,
            max_tokens=settings.max_tokens,
            max_seconds=settings.max_seconds,
            max_tool_calls=settings.max_tool_calls,
        )
        self.pace = Pace(Budget(limits, began=began))
        self.may_change = may_change
        self._seconds_to_prepare = 0.0
        self.original: tuple[Survey, Iterable[bytes]] | None = None
        """The files to start from and their contents, in place of the project as it is now."""
        self.on_snapshot: Callable[[Snapshot], None] = lambda _: None
        self.project, self.root, self.settings = project, root, settings
        self._kinds, self._key_variables, self._events = kinds, key_variables, events

    def has(self, part: str) -> bool:
        """Whether a part has been made yet."""
        return part in vars(self)

    @functools.cached_property
    def spec(self) -> SandboxSpec:
        warn = self._events.warn
        return sandbox_spec(self.project, self.root, self.settings, self._key_variables, warn)

    @functools.cached_property
    def snapshot(self) -> Snapshot:
        exclude, warn = self.settings.exclude, self._events.warn
        found, contents = self.original or (
            survey(self.project, self.root, exclude, self.spec.mounts, warn),
            None,
        )
        spec = dataclasses.replace(self.spec, mounts=(*self.spec.mounts, *found.node_modules))
        self.sandboxes = Sandboxes(self._kinds, self.settings.sandbox, spec, self._events)
        self.callback(self.sandboxes.close)
        snapshot = self.enter_context(contextlib.closing(Snapshot(found, contents)))
        self.on_snapshot(snapshot)
        return snapshot

    @functools.cached_property
    def workspace(self) -> Workspace:
        """Where the model works."""
        snapshot, began = self.snapshot, self.pace.budget.seconds
        workspace = self._prepared(self.sandboxes.take(snapshot), (), self.pace.for_work)
        self._seconds_to_prepare = self.pace.budget.seconds - began
        return workspace

    @contextlib.contextmanager
    def fresh(self, patch: Patch) -> Iterator[Workspace]:
        snapshot = self.snapshot
        with self.sandboxes.borrow(snapshot) as sandbox:
            yield self._prepared(sandbox, patch, self.pace.for_check)

    def _prepared(
        self, sandbox: Sandbox, patch: Patch, seconds_left: Callable[[], float]
    ) -> Workspace:
        timeout = self.settings.tool_timeout
        workspace = Workspace(sandbox, self.snapshot, timeout, seconds_left, self.may_change)
        workspace.lay_over(patch)
        if self.sandboxes.built_image:
            install_project(workspace, self.snapshot, self.settings.test_timeout, self._events.warn)
        if command := self.settings.setup:
            timeout = self.settings.test_timeout
            result = workspace.prepare(command, timeout=timeout)
            if result.exit_code:
                ending = "timed out" if result.timed_out else f"exited with {result.exit_code}"
                output = clip(result.output.strip(), 2000)
                raise EnvironmentProblem(f"--setup {ending}:\n{output}", "setup_failed")
        return workspace

    @functools.cached_property
    def suite(self) -> Suite:
        if self.settings.test:
            suite = Suite(self.settings.test, is_custom=True)
        else:
            suite = default_suite(self.workspace, self.snapshot)
        seconds = min(self.settings.loop_timeout, self.settings.max_seconds / 4)
        return dataclasses.replace(suite, loop_seconds=seconds)

    @functools.cached_property
    def earlier_texts(self) -> dict[str, str]:
        return earlier_texts(self.snapshot)

    @functools.cached_property
    def obstacles(self) -> Obstacles:
        return Obstacles(self.snapshot, self.spec)

    @functools.cached_property
    def baseline(self) -> Baseline:
        unchanged = contextlib.nullcontext(self.workspace)
        with self.fresh(()) if self.revision else unchanged as original:
            found = take_baseline(
                self.suite,
                original,
                lambda: self.fresh(()),
                self.snapshot,
                self.obstacles,
                self.settings,
                on_failures=lambda: self.sandboxes.warm(self.snapshot),
            )
        self.suite = found.suite
        self.pace.keep_room(self._seconds_to_prepare + found.run.seconds)
        self._events.emit(
            "baseline",
            command=found.suite.command,
            runner=found.run.runner,
            **found.run.counts(),
            required=found.required,
            blocked=found.blocked,
            flaky=sorted(found.flaky),
            seconds=round(found.run.seconds, 2),
        )
        return found

    @functools.cached_property
    def protection(self) -> Protection:
        return Protection(self.snapshot, self.baseline, self.settings.protect)

    @functools.cached_property
    def proof(self) -> Proof:
        return Proof(
            self.baseline, self.protection, self.obstacles, self.fresh, self.settings.test_timeout
        )

    @property
    def revision(self) -> int:
        return self.workspace.edits.revision if self.has("workspace") else 0

    def fingerprint(self) -> int:
        """The same whenever the files are, even after an edit and its undoing."""
        return hash(self.patch())

    def uncarried(self) -> list[str]:
        return self.workspace.edits.uncarried() if self.has("workspace") else []

    def patch(self) -> Patch:
        return self.workspace.edits.patch() if self.has("workspace") else ()
