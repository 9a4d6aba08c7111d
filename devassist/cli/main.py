"""The `devassist` command: its start and its exit."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn

import click

from .commands.inspecting import doctor, memory, plugins
from .commands.many import batch, carry_out, worker
from .commands.recorded import apply, replay, report, resume, runs, undo
from .commands.serving import serve
from .commands.working import ask, fix, hook, run


class InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrder,
    commands=[
        *(fix, ask, run),
        *(runs, apply, undo, resume, replay, report),
        *(hook, batch, worker, serve, carry_out),
        *(memory, doctor, plugins),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
def app() -> None:
    """Repairs a bug in a throwaway sandbox and proves the fix with your own tests."""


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
        sys.exit(_show_bad_arguments(error))


def _show_bad_arguments(error: click.ClickException) -> int:
    from .result_display import show_usage_error

    # Inside the failed command's context again, so that it is that command's help that is offered.
    context = getattr(error, "ctx", None) or click.Context(app, info_name="devassist")
    with context.scope(cleanup=False):
        return show_usage_error(error.format_message(), as_json="--json" in sys.argv)


def _exit(code: int | None) -> NoReturn:
    deadline = sys.modules.get("devassist.util.timeouts")
    if deadline and deadline.any_call_is_running():
        # Python would wait for ever on a thread pool that the abandoned call had started.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code or 0)
    gc.freeze()  # Or the exit would spend a noticeable time collecting the SDKs' objects.
    sys.exit(code)
