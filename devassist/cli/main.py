"""The commands. Each one parses, calls and prints, and imports what it needs only when run."""

import contextlib
import gc
import io
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import click

from .flags import WithSettings, as_json, optional
from .stdout import strays_to_stderr

if TYPE_CHECKING:
    from ..events import Listener
    from ..result import Result

BEGAN = time.monotonic()

HERE = "PATH is the project. Default: here."
LATEST = "RUN defaults to this folder's latest that fits."


class InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
def app() -> None:
    """Repairs a bug in a throwaway sandbox and proves the fix with your own tests."""


@app.command(cls=WithSettings, epilog=f"{HERE} REQUEST says what is wrong, in your words.")
@optional("path")
@optional("request")
def fix(path: str | None, request: str | None, **options: Any) -> int:
    """Repair a bug and prove it with the project's tests."""
    if path and request is None and " " in path and not os.path.exists(path):
        path, request = None, path
    return _execute("fix", path, request, options)


@app.command(cls=WithSettings)
@click.argument("path")
@optional("question")
def ask(path: str, question: str | None, **options: Any) -> int:
    """Answer a question about a project, and change nothing."""
    if question is None and " " in path and not os.path.exists(path):
        path, question = ".", path
    return _execute("ask", path, question, options)


@app.command(cls=WithSettings, epilog=f"{HERE} TASK is asked for, if left out.")
@optional("path")
@optional("task")
def run(path: str | None, task: str | None, **options: Any) -> int:
    """Plan and carry out a task, if no passing test breaks."""
    if path and task is None and not os.path.exists(path):
        path, task = None, path
    if task is None and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        task = click.prompt("Task", err=True)
    return _execute("run", path, task, options)


@app.command()
@click.option("--all", "everywhere", is_flag=True, help="Of every folder, not only this.")
@click.option("--prune", metavar="AGE", help="Remove those older than 12h, 30d, 8w...")
@as_json
def runs(everywhere: bool, prune: str | None, as_json: bool) -> int:
    """List the recorded runs, or remove old ones."""
    from .runs import show_runs

    return show_runs(everywhere, prune, as_json)


@app.command(epilog=LATEST)
@optional("run")
@as_json
def apply(run: str | None, as_json: bool) -> int:
    """Apply the patch that a run kept, proven or not."""
    from ..recorded.applying import apply_recorded
    from .outcome import show_result
    from .terminal import warn

    return show_result(apply_recorded(run, warn), as_json)


@app.command(epilog=LATEST)
@optional("run")
@as_json
def undo(run: str | None, as_json: bool) -> int:
    """Take a run's patch out again."""
    from ..recorded.applying import undo_recorded
    from .outcome import show_result
    from .terminal import warn

    return show_result(undo_recorded(run, warn), as_json)


@app.command(cls=WithSettings, epilog=LATEST)
@optional("run")
def resume(run: str | None, **options: Any) -> int:
    """Go on with a run that was killed or cut short.

    It keeps the run's settings, but for the flags that you give, and has a fresh allowance.
    """
    from ..recorded.resuming import resume

    return _watched(lambda listeners: resume(run, options, listeners, began=BEGAN), options)


@app.command(cls=WithSettings, epilog=LATEST)
@optional("run")
def replay(run: str | None, **options: Any) -> int:
    """Repeat a run from its record, with no model."""
    from ..recorded.replaying import replay

    return _watched(lambda listeners: replay(run, options, listeners), options, is_replay=True)


@app.command(epilog=HERE)
@optional("path")
@click.option("--search", metavar="WORDS", help="Show what matches.")
@click.option("--forget", metavar="ID", multiple=True, help="Forget this entry. Repeatable.")
@click.option("--forget-all", "everything", is_flag=True, help="Forget the project.")
@as_json
def memory(
    path: str | None, search: str | None, forget: tuple[str, ...], everything: bool, as_json: bool
) -> int:
    """Show what is remembered of a project, or forget it."""
    from .memory import forget_memory, show_memory

    if forget or everything:
        return forget_memory(path, list(forget), everything, as_json)
    return show_memory(path, search, as_json)


@app.command(epilog=LATEST)
@optional("run")
@click.option(
    "--output", metavar="FILE", help="HTML, or Markdown if it ends in .md. Default: stdout."
)
def report(run: str | None, output: str | None) -> int:
    """Write a run up for a reviewer."""
    from .report import write_report

    return write_report(run, output)


@app.command(cls=WithSettings)
def hook(**options: Any) -> int:
    """Run `fix` as a pre-commit hook. It is offline, and fails the commit if it finds a fix."""
    from .hook import run_hook

    return run_hook(options)


@app.command(epilog=HERE)
@optional("path")
@as_json
def doctor(path: str | None, as_json: bool) -> int:
    """Say what works on this machine, and what to do about the rest."""
    from ..doctor import examine
    from .outcome import show_findings

    with strays_to_stderr():
        findings = examine(path or ".")
    return show_findings(findings, as_json)


@app.group(invoke_without_command=True)
@as_json
@click.pass_context
def plugins(context: click.Context, as_json: bool) -> int:
    """List the plugins and what they offer, or start a new one."""
    from .plugins import show_plugins

    return 0 if context.invoked_subcommand else show_plugins(as_json)


@plugins.command()
@click.argument("name")
def new(name: str) -> int:
    """Write an installable plugin, with tests, in ./devassist-NAME."""
    from .plugins import start_plugin

    return start_plugin(name)


def _execute(command: str, path: str | None, request: str | None, options: dict[str, Any]) -> int:
    from ..runner import execute

    def work(listeners: "list[Listener]") -> "Result":
        folder = "." if path is None else path
        return execute(command, folder, request, options, listeners, began=BEGAN)

    return _watched(work, options)


def _watched(
    work: "Callable[[list[Listener]], Result]", options: dict[str, Any], is_replay: bool = False
) -> int:
    from .outcome import show_result
    from .progress import Progress

    as_json, verbose = options.pop("as_json"), options.pop("verbose")
    quietly = contextlib.nullcontext if options.get("patch") == "/dev/stdout" else strays_to_stderr
    with quietly(), Progress(quiet=as_json and not verbose, verbose=verbose) as progress:
        result = work([progress])
    return show_result(result, as_json, progress.command in ("ask", "run"), is_replay)


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    gc.set_threshold(50_000)  # Importing an SDK makes many objects and no garbage.
    sys.setswitchinterval(0.001)  # That import must not hold up the threads that wait on a sandbox.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _exit(app(sys.argv[1:] or ["--help"], prog_name="devassist", standalone_mode=False))
    except (KeyboardInterrupt, click.Abort):
        _exit(130)
    except click.ClickException as error:
        from .outcome import show_usage_error

        sys.exit(show_usage_error(error.format_message(), as_json="--json" in sys.argv))


def _exit(code: int | None) -> NoReturn:
    deadline = sys.modules.get("devassist.guard.deadline")
    if deadline and deadline.any_call_is_running():
        # Python would wait for ever on a thread pool that the abandoned call had started.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code or 0)
    gc.freeze()  # Or the exit would spend a noticeable time collecting the SDKs' objects.
    sys.exit(code)
