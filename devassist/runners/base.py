"""The `Runner` protocol, and what a runner is given and gives back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from devassist_sandbox import CommandResult

from .outcomes import CaseResult


@dataclass(frozen=True)
class SuiteCommand:
    """A shell command that may run the project's tests."""

    command: str
    source: str = ""
    """The file that declares it; empty for a guess."""
    is_fallback: bool = False
    """Try it only after every runner's other commands."""


class ProjectView(Protocol):
    """The unchanged project, as `Runner.detect` sees it."""

    @property
    def paths(self) -> Sequence[str]:
        """Its files."""

    @property
    def test_files(self) -> Sequence[str]:
        """The files that some runner takes for tests, and that seem to define one."""

    @property
    def declared(self) -> Sequence[SuiteCommand]:
        """The test commands of its tox, nox, Makefile, runner scripts and CI workflows."""

    def text(self, path: str) -> str:
        """A file's text; empty if there is no such file."""

    def run(self, *arguments: str) -> CommandResult:
        """Run a program in a sandbox, to ask what is installed. The answer is remembered."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which tests to run. With no field set, all of them."""

    files: tuple[str, ...] | None = None
    """Load only these files, and run their tests."""
    tests: Mapping[str, str] = field(default_factory=dict)
    """Run these too, beside `files`: each id, with its file if that is known."""
    pattern: str = ""
    """Of those, run only the tests in whose id or file this regular expression is found."""
    list_only: bool = False
    """Report each test as `unreported`, and run none."""

    @property
    def is_everything(self) -> bool:
        return self.files is None and not (self.pattern or self.list_only)

    def holds(self, case: CaseResult) -> bool:
        """Whether `files` and `tests` take in this test."""
        return self.files is None or case.file in self.files or case.id in self.tests


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What a runner adds to one run of the test command."""

    command: str | None = None
    """Run this in its place."""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Texts to put in the sandbox, outside the project, in the folder `$DEVASSIST_FILES`."""
    wrappers: Mapping[str, str] = field(default_factory=dict)
    """Shell scripts that stand in for programs on the PATH. Each has `$DEVASSIST_PROGRAM`, the real one."""


@dataclass(frozen=True, kw_only=True)
class SuiteOutput:
    """What a run of the test command left."""

    exit_code: int
    text: str
    """Standard output and error together. Long output keeps its start and its end."""
    xml_files: Sequence[bytes]
    """The XML files that it wrote in the project."""
    overall: CaseResult
    """The whole command as one test, which passed if it exited with 0."""


@runtime_checkable
class Runner(Protocol):
    """One kind of test runner. Subclass it, set `name`, and override what applies.

    Every runner may prepare each run, since a command such as `make test` does not say what it
    starts. The run then belongs to the runner that reported live, or else to the first that can
    parse what it left.
    """

    name: str
    language: str = ""
    """Runners of one language are alternatives. Those of different languages all run."""
    priority: int = 0
    """Runners are asked from the highest down. The built-in ones are below 0."""
    can_select: bool = False
    """Whether `prepare` honours every field of the `Selection`."""
    can_share: bool = False
    """Whether it can take its tests from the host as it goes. This needs the live report."""

    def detect(self, project: ProjectView) -> Sequence[SuiteCommand]:
        """The commands that would run this project's tests, best first."""
        return ()

    def prepare(self, command: str, selection: Selection) -> Launch | None:
        """What this run needs, if the command may start this runner."""
        return None

    def parse(self, output: SuiteOutput) -> Iterable[CaseResult]:
        """Each test's outcome; nothing if the output is not this runner's."""
        return ()

    def is_test_file(self, path: str) -> bool:
        """Whether the file's name says that it holds tests."""
        return False

    def is_settings_file(self, path: str) -> bool:
        """Whether the file steers the runner, so that a patch may not touch it."""
        return False

    def settings_in(self, path: str, text: str) -> object:
        """The runner's part of a file that it shares, such as a manifest; None if it has none.

        A patch may change the file only if this stays equal.
        """
        return None
