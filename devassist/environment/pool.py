"""The sandboxes of one run. Each starts as a copy of the snapshot, and all end with the run."""

import threading
from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from devassist_sandbox import Sandbox, SandboxError

from ..events.bus import Events
from ..events.types import SandboxStarted
from ..project.snapshot import Snapshot
from ..util.errors import EnvironmentProblem, UsageError
from .layers import with_new_times
from .provision import Provision
from .sandbox_kind import SandboxKind
from .toolchains import launchers

AUTOMATIC = ("docker", "namespace")
ADVICE = (
    "It takes Docker or user namespaces; `devassist doctor` says how to get either."
    " `--sandbox none` runs the project's code with no isolation."
)


class SandboxPool:
    """Starts a run's sandboxes in the background, hands them out, and closes them."""

    def __init__(
        self, kinds: Mapping[str, SandboxKind], choice: str, provision: Provision, events: Events
    ) -> None:
        self.provision, spec = provision, provision.spec
        self.kind: str | None = None
        self.are_isolated = False
        self.built_image = ""
        """Its name, if the sandboxes run in an image that DevAssist built."""
        self._kinds, self._spec, self._events = kinds, spec, events
        if spec.build_image and choice in ("namespace", "none"):
            raise UsageError(f"--build-image needs the docker sandbox, not {choice}")
        self._needs_image = bool(spec.image or spec.build_image)
        automatic = ("docker",) if self._needs_image else AUTOMATIC
        self._choices = automatic if choice == "auto" else (choice,)
        self._background = ThreadPoolExecutor(12, "sandbox")
        self._lock = threading.Lock()
        self._is_first_taken = self._is_closing = False
        self._started: list[Sandbox] = []
        self._spare: Future[Sandbox] | None = None
        self._first: Future[Sandbox] = Future()
        if spec.build_image:  # It may take minutes, and Ctrl-C reaches only this thread.
            try:
                self._first.set_result(self._start_first())
            except EnvironmentProblem as error:
                self._first.set_exception(error)
        else:  # It starts while the snapshot is still being taken.
            self._first = self._background.submit(self._start_first)

    def warm(self, snapshot: Snapshot) -> None:
        """Get the next one ready in the background."""
        with self._lock:
            self._spare = self._spare or self._next(snapshot)

    def take(self, snapshot: Snapshot) -> Sandbox:
        """A new sandbox that holds the snapshot. It is the spare one, if that was warmed."""
        with self._lock:
            spare, self._spare = self._spare or self._next(snapshot), None
        return spare.result()

    def discard(self, sandbox: Sandbox) -> None:
        """Close a sandbox in the background."""
        with self._lock:
            if sandbox in self._started and not self._is_closing:
                self._started.remove(sandbox)
                self._background.submit(sandbox.close)

    def begin_closing(self) -> None:
        """Close every sandbox in the background, and start no more."""
        with self._lock:
            while self._started and not self._is_closing:
                self._background.submit(self._started.pop().close)
            self._is_closing = True

    def close(self) -> None:
        """Close every sandbox, and wait for that."""
        self.begin_closing()
        self._background.shutdown()
        while self._started:  # It was still starting.
            self._started.pop().close()

    def _next(self, snapshot: Snapshot) -> Future[Sandbox]:
        if self._is_closing:
            raise SandboxError("the run is over")
        is_first, self._is_first_taken = not self._is_first_taken, True
        return self._background.submit(self._loaded, snapshot, is_first)

    def _loaded(self, snapshot: Snapshot, is_first: bool) -> Sandbox:
        first = self._first.result()  # It settles the kind.
        sandbox = first if is_first else self._start(str(self.kind))
        sandbox.load(with_new_times(snapshot.entries), snapshot.contents())
        if not (self.built_image or self._spec.image):
            launchers.install(self.provision.grant, sandbox)
        return sandbox

    def _start(self, kind: str) -> Sandbox:
        sandbox = self._kinds[kind].start(self._spec)
        self._started.append(sandbox)
        return sandbox

    def _start_first(self) -> Sandbox:
        problems: list[str] = []
        for kind in self._choices:
            try:
                sandbox = self._start(kind)
            except SandboxError as error:
                problems.append(f"{kind}: {error}")
                continue
            if (excluded := self.provision.excluded) and not sandbox.is_isolated:
                raise UsageError(
                    f"--exclude: the {kind} sandbox cannot hide {excluded[0]}, which is"
                    " inside a mounted folder; use docker or namespace, or move it out"
                )
            self.kind, self.are_isolated = kind, sandbox.is_isolated
            if problems:
                self._events.warn(f"Using the {kind} sandbox ({problems[0]}).")
            if kind == "none":
                self._events.warn("No sandbox: code runs as you, on a temporary copy.")
            if kind == "docker":
                ask = 'printf %s "$DEVASSIST_BUILT_IMAGE"'
                self.built_image = sandbox.run(ask, timeout=60).output
            image = self.built_image or self._spec.image
            python = f"python3 of {image}" if image else str(self._spec.python)
            self._events.emit(SandboxStarted(kind=kind, python=python, image=image))
            return sandbox
        if self._needs_image:
            raise EnvironmentProblem(f"No usable sandbox: {problems[0]}", "no_sandbox")
        raise EnvironmentProblem(
            f"No usable sandbox ({'; '.join(problems)}). {ADVICE}", "no_sandbox"
        )


def check_sandbox_choice(choice: str, kinds: Collection[str]) -> None:
    """Raise `UsageError` unless `--sandbox` names a kind that a plugin offers."""
    usable = list(kinds)
    if all(kind in kinds for kind in AUTOMATIC):
        usable.insert(0, "auto")
    if not usable:
        raise UsageError("no plugin offers a sandbox; see `devassist plugins`")
    if choice not in usable:
        raise UsageError(f"--sandbox must be {', '.join(usable)}; not {choice!r}")
