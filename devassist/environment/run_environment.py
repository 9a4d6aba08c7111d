"""The files of one run: the snapshot, the sandboxes that hold copies of it, and the model's patch."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from devassist_sandbox import SandboxSpec

from ..events.bus import Events
from ..guard.budget import Budget
from ..guard.time_budget import Pace
from ..hookspecs import SandboxKind
from ..project.git_changes import earlier_texts
from ..project.patch import Patch
from ..project.scan import Survey, survey, unmatched
from ..project.snapshot import Snapshot
from ..settings.schema import DEFAULT_MAX_COST, Settings
from ..util.errors import EnvironmentProblem
from ..util.limits import Limits
from ..util.stand_ins import across_chunks
from ..util.text import clip
from .image.install import install_project
from .pool import Sandboxes
from .spec import sandbox_spec
from .workspace import Workspace


class Workbench(contextlib.ExitStack):
    """The snapshot and the model's workspace are made on first use. It runs no tests."""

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
        self.seconds_to_prepare = 0.0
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
        stand_ins = self._events.stand_ins
        found, stored = self.original or (self._survey(), None)
        contents = None if stored is None else across_chunks(stand_ins.reveal_bytes, stored)
        spec = dataclasses.replace(self.spec, mounts=(*self.spec.mounts, *found.node_modules))
        self.sandboxes = Sandboxes(self._kinds, self.settings.sandbox, spec, self._events)
        self.callback(self.sandboxes.close)
        snapshot = self.enter_context(contextlib.closing(Snapshot(found, contents)))
        for key, stand_in in stand_ins.by_key.items():
            if files := [self.project / path for path in snapshot.files_holding(key)]:
                self._events.emit("key_found", stand_in=stand_in, files=files)
        self.on_snapshot(snapshot)
        return snapshot

    def _survey(self) -> Survey:
        settings, warn = self.settings, self._events.warn
        found = survey(self.project, self.root, settings.exclude, self.spec.mounts, warn)
        for flag, patterns in (("--exclude", settings.exclude), ("--protect", settings.protect)):
            for pattern in unmatched(patterns, found):
                warn(f"{flag} {pattern} matches nothing in {self.project}.")
        return found

    @functools.cached_property
    def workspace(self) -> Workspace:
        """Where the model works."""
        return self._prepared((), self.pace.for_work)

    def offer(self, used: Workspace) -> None:
        """Let the model work where the baseline ran, which spares a sandbox."""
        if not self.has("workspace"):
            used.seconds_left = self.pace.for_work
            self.workspace = used

    @property
    def shares_the_network(self) -> bool:
        """Whether two sandboxes could meet at a port or in a database."""
        return self.spec.host_network or not self.sandboxes.are_isolated

    def open_fresh(self, patch: Patch) -> Workspace:
        """A new sandbox with the patch laid over it. It lasts as long as the run."""
        return self._prepared(patch, self.pace.for_tests)

    @contextlib.contextmanager
    def fresh(self, patch: Patch) -> Iterator[Workspace]:
        workspace = self.open_fresh(patch)
        try:
            yield workspace
        finally:
            self.sandboxes.discard(workspace.sandbox)

    def _prepared(self, patch: Patch, seconds_left: Callable[[], float]) -> Workspace:
        snapshot, settings, began = self.snapshot, self.settings, self.pace.budget.seconds
        sandbox = self.sandboxes.take(snapshot)
        workspace = Workspace(
            sandbox, snapshot, settings.tool_timeout, seconds_left, self.may_change
        )
        workspace.lay_over(patch)
        if self.sandboxes.built_image:
            install_project(workspace, snapshot, settings.command_seconds, self._events.warn)
        if command := settings.setup:
            result = workspace.prepare(command, timeout=settings.command_seconds)
            if result.exit_code:
                ending = "timed out" if result.timed_out else f"exited with {result.exit_code}"
                output = clip(result.output.strip(), 2000)
                raise EnvironmentProblem(f"--setup {ending}:\n{output}", "setup_failed")
        self.seconds_to_prepare = self.pace.budget.seconds - began
        return workspace

    @functools.cached_property
    def earlier_texts(self) -> dict[str, str]:
        return earlier_texts(self.snapshot)

    @property
    def revision(self) -> int:
        return self.workspace.edits.revision if self.has("workspace") else 0

    def fingerprint(self) -> int:
        """The same whenever the files are, even after an edit and its undoing."""
        return hash(self.patch())

    def is_ignored(self, path: str) -> bool:
        return self.snapshot.ignore.ignored_part(path) is not None

    def uncarried(self) -> list[str]:
        return self.workspace.edits.uncarried() if self.has("workspace") else []

    def patch(self) -> Patch:
        return self.workspace.edits.patch() if self.has("workspace") else ()
