"""The protocols of what a tool is given. The run supplies these; a plugin only uses them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

from devassist_sandbox import CommandResult, DirEntry

from ..runners.outcomes import SuiteRun


class ProjectSandbox(Protocol):
    """The copy of the project. Paths are relative to it, and cannot lead out."""

    def read_text(self, path: str) -> str:
        """Read a file as text, with no BOM and with `\\n` for every line end."""

    def write_text(self, path: str, text: str) -> None:
        """Write a file, keeping its BOM, line ends, mode and the bytes of unchanged lines."""

    def read_source(self, path: str) -> str:
        """Read a file as a model is shown it: a notebook as its cells, any other as its text."""

    def write_source(self, path: str, text: str) -> None:
        """Write what `read_source` gives. A notebook keeps all that is not its cells' source."""

    def syntax_error(self, path: str) -> str:
        """Why the project's Python cannot compile the file; empty if it can."""

    def list_dir(self, path: str = ".") -> list[DirEntry]:
        """The entries of a folder."""

    def list_files(self, path: str = ".") -> list[str]:
        """Every file at or under `path` that git would not ignore."""

    def run(
        self,
        command: str | Sequence[str],
        *,
        timeout: float | None = None,
        stdin: str = "",
        prefers_bash: bool = False,
    ) -> CommandResult:
        """Run a command; a string goes to the shell. Text files that it changes join the patch.

        The shell is `/bin/sh`. With `prefers_bash` it is bash, if the sandbox has one.
        """


class ProjectTests(Protocol):
    """The project's tests, as the copy now stands. Nothing that they leave joins the patch."""

    @property
    def baseline(self) -> SuiteRun:
        """The test run before any change. Reading it waits for the whole of that run."""

    @property
    def baseline_so_far(self) -> SuiteRun:
        """As much of the baseline as is known. While that is not all, `timed_out` is set."""

    @property
    def required(self) -> list[str]:
        """The known failures that must come to pass: not the blocked, flaky or untargeted ones."""

    def is_test_file(self, path: str) -> bool:
        """Whether changes to the file are kept from the project."""

    def run(self, selection: str = "", *, timeout: float | None = None) -> SuiteRun:
        """Run the selected tests, or all of them."""

    def propose(self, command: str) -> None:
        """Replace a test command that cannot start or misses most tests, or raise `ToolError`."""

    def drive(
        self,
        driver: str,
        sources: Mapping[str, str],
        params: Mapping[str, Any],
        *,
        timeout: float,
        only: Collection[str] | None = None,
    ) -> list[dict[str, Any]]:
        """Hand the collected tests to the module `driver`, which is among `sources`.

        Returns what the driver told the host. See `devassist_probe.driver`.
        """


class ToolContext(Protocol):
    """A tool's first argument: its way to the project, the tests and the run."""

    @property
    def sandbox(self) -> ProjectSandbox:
        """The copy of the project."""

    @property
    def tests(self) -> ProjectTests:
        """The project's tests."""

    @property
    def request(self) -> str | None:
        """The user's words: the request, question or task."""

    @property
    def timeout(self) -> float:
        """The seconds that this call may take."""

    @property
    def revision(self) -> int:
        """The number of the patch's version. It starts at 0, and goes up with every change."""

    @property
    def state(self) -> dict[str, Any]:
        """A dict that lasts for the run, and is shared by all tools.

        Prefix your keys. A resumed run has only the values that are plain JSON.
        """

    def emit(self, event_type: str, **fields: Any) -> None:
        """Add an event to the run's journal. The fields must be JSON. Prefix your types."""

    def syntax_error(self, path: str) -> str:
        """Where the file does not parse; empty if it does, or if its language is not known.

        Outside Python, what did not parse at the start either is left out.
        """

    def symbols(self, path: str) -> list[tuple[str, range]]:
        """Each definition's dotted name, or a test's title, with its lines counted from 1."""

    def earlier_texts(self) -> Mapping[str, str]:
        """Each lately changed Python file as git last had it, by path.

        That is at HEAD for those that differ from it; if none does, before the last commit.
        """

    def git_log(self, path: str = ".") -> str:
        """The latest commits to a file or folder of the sandbox, with no diffs, for a model."""

    def git_blame(self, path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """A file's lines as they are now, under the commits that last changed them, for a model."""

    def progress(self, label: str, seconds: float) -> None:
        """Show a bar for a wait of up to that long. It goes when the call ends."""

    def delegate(self, task: str) -> str:
        """Put a question to a read-only worker. Its turns and its cost are the run's."""

    def doubt(self, why: str) -> None:
        """Say in a clause why the evidence for the edits is weak, or with "" that it is not.

        A doubted patch that passes ends `unverified`, unless a language model later finishes.
        """

    def finish(self, summary: str) -> None:
        """Claim that the work is done. The harness checks the claim at the end of the turn."""

    def give_up(self, reason: str) -> None:
        """Say that the work cannot be done, and why."""
