"""The commands. Each one parses, calls and prints, and imports what it needs only when run."""

import contextlib
import gc
import io
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from .flags import AsJson, with_settings
from .stdout import strays_to_stderr

if TYPE_CHECKING:
    from ..events import Listener
    from ..result import Result

BEGAN = time.monotonic()

app = typer.Typer(
    help="Repairs a bug in a throwaway sandbox and proves the fix with your own tests.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
Folder = Annotated[str | None, typer.Argument(metavar="PATH", help="The project. Default: here.")]
RunId = Annotated[
    str | None, typer.Argument(metavar="RUN", help="Default: this folder's latest that fits.")
]


@app.command()
@with_settings
def fix(
    path: Folder = None,
    request: Annotated[
        str | None, typer.Argument(metavar="REQUEST", help="What is wrong, in your words.")
    ] = None,
    **options: Any,
) -> int:
    """Repair a bug and prove it with the project's tests."""
    if path and request is None and " " in path and not os.path.exists(path):
        path, request = None, path
    return _execute("fix", path, request, options)


@app.command()
@with_settings
def ask(
    path: Annotated[str, typer.Argument(metavar="PATH", help="The project.")],
    question: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    **options: Any,
) -> int:
    """Answer a question about a project, and change nothing."""
    if question is None and " " in path and not os.path.exists(path):
        path, question = ".", path
    return _execute("ask", path, question, options)


@app.command()
@with_settings
def run(
    path: Folder = None,
    task: Annotated[
        str | None, typer.Argument(metavar="TASK", help="Asked for, if left out.")
    ] = None,
    **options: Any,
) -> int:
    """Plan and carry out a task, if no passing test breaks."""
    if path and task is None and not os.path.exists(path):
        path, task = None, path
    if task is None and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        task = typer.prompt("Task", err=True)
    return _execute("run", path, task, options)


@app.command()
def runs(
    everywhere: Annotated[
        bool, typer.Option("--all", help="Of every folder, not only this.")
    ] = False,
    prune: Annotated[
        str | None, typer.Option(metavar="AGE", help="Remove those older than 12h, 30d, 8w...")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """List the recorded runs, or remove old ones."""
    from .runs import show_runs

    return show_runs(everywhere, prune, as_json)


@app.command()
def apply(run: RunId = None, as_json: AsJson = False) -> int:
    """Apply the patch that a run kept, proven or not."""
    from ..recorded.applying import apply_recorded
    from .outcome import show_result
    from .terminal import warn

    return show_result(apply_recorded(run, warn), as_json)


@app.command()
def undo(run: RunId = None, as_json: AsJson = False) -> int:
    """Take a run's patch out again."""
    from ..recorded.applying import undo_recorded
    from .outcome import show_result
    from .terminal import warn

    return show_result(undo_recorded(run, warn), as_json)


@app.command()
@with_settings
def resume(run: RunId = None, **options: Any) -> int:
    """Go on with a run that was killed or cut short.

    It keeps the run's settings, but for the flags that you give, and has a fresh allowance.
    """
    from ..recorded.resuming import resume

    return _watched(lambda listeners: resume(run, options, listeners, began=BEGAN), options)


@app.command()
@with_settings
def replay(run: RunId = None, **options: Any) -> int:
    """Repeat a run from its record, with no model."""
    from ..recorded.replaying import replay

    return _watched(lambda listeners: replay(run, options, listeners), options, is_replay=True)


@app.command()
def memory(
    path: Folder = None,
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="Show what matches.")] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Forget this entry. Repeatable.")
    ] = None,
    everything: Annotated[bool, typer.Option("--forget-all", help="Forget the project.")] = False,
    as_json: AsJson = False,
) -> int:
    """Show what is remembered of a project, or forget it."""
    from .memory import forget_memory, show_memory

    if forget or everything:
        return forget_memory(path, forget or [], everything, as_json)
    return show_memory(path, search, as_json)


@app.command()
def report(
    run: RunId = None,
    output: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="HTML, or Markdown if it ends in .md. Default: stdout."),
    ] = None,
) -> int:
    """Write a run up for a reviewer."""
    from .report import write_report

    return write_report(run, output)


@app.command()
@with_settings
def hook(**options: Any) -> int:
    """Run `fix` as a pre-commit hook. It is offline, and fails the commit if it finds a fix."""
    from .hook import run_hook

    return run_hook(options)


@app.command()
def doctor(path: Folder = None, as_json: AsJson = False) -> int:
    """Say what works on this machine, and what to do about the rest."""
    from ..doctor import examine
    from .outcome import show_findings

    with strays_to_stderr():
        findings = examine(path or ".")
    return show_findings(findings, as_json)


plugins = typer.Typer(rich_markup_mode=None)
app.add_typer(plugins, name="plugins")


@plugins.callback(invoke_without_command=True)
def list_plugins(context: typer.Context, as_json: AsJson = False) -> int:
    """List the plugins and what they offer, or start a new one."""
    from .plugins import show_plugins

    return 0 if context.invoked_subcommand else show_plugins(as_json)


@plugins.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME")]) -> int:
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
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _exit(app(sys.argv[1:] or ["--help"], prog_name="devassist", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        _exit(130)
    except typer.TyperException as error:
        from .outcome import show_usage_error

        message = getattr(error, "format_message", error.__str__)()
        sys.exit(show_usage_error(message, as_json="--json" in sys.argv))


def _exit(code: int | None) -> NoReturn:
    deadline = sys.modules.get("devassist.guard.deadline")
    if deadline and deadline.any_call_is_running():
        # Python would wait for ever on a thread pool that the abandoned call had started.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code or 0)
    gc.freeze()  # Or the exit would spend a noticeable time collecting the SDKs' objects.
    sys.exit(code)
