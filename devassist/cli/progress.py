"""A run as it happens, on stderr. On a terminal the phase and the to-dos update in place.

Elsewhere, and with --json, a line says what is being waited for whenever it has long been silent.
"""

import contextlib
import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ..events.bus import OPENINGS, SUBJECTS, Event
from ..events.describe import NOT_STARTED, counts_in_words, duration_in_words, progress_in_words
from ..util.text import harmless, one_line, some_of
from .heartbeat import INTERVAL_SECONDS, Heartbeat
from .terminal import console

BAR_WIDTH = 24
ACTIVITIES = {
    "perceive": "copying the project and running its tests",
    "plan": "waiting for the model",
    "observe": "testing the edits",
    "reflect": "final check, in a fresh sandbox",
}


class RunningTests(NamedTuple):
    """The latest `test_progress` event."""

    label: str
    done: int
    total: int
    words: str


class Progress:
    """A listener that shows a run. A `quiet` one shows only warnings and long waits."""

    def __init__(self, *, quiet: bool, verbose: bool, interval: float = INTERVAL_SECONDS) -> None:
        self._console = console(stderr=True)
        self._quiet, self._verbose = quiet, verbose
        self._spinner = Spinner("line")
        self._todos: list[Text] = []
        self.command = ""
        self._turn = 0
        self._spent = ""
        self._activity, self._activity_began = "starting", time.monotonic()
        self._wait: tuple[str, float, float] | None = None
        self._tests: RunningTests | None = None
        self._live: Live | None = None
        self._heartbeat = Heartbeat(self._say_what_is_awaited, interval)

    def __enter__(self) -> Self:
        if self._console.is_interactive and not self._quiet:
            self._live = Live(
                console=self._console,
                get_renderable=self._status,
                transient=True,
                redirect_stdout=False,
            )
            self._live.start()
        else:
            self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
            for line in self._todos:
                self._console.print(line)
        else:
            self._heartbeat.stop()

    def _status(self) -> RenderableType:
        if tests := self._tests:
            # With no total, the bar pulses.
            bar = ProgressBar(tests.total or None, tests.done, width=BAR_WIDTH)
            return self._status_with_bar(tests.label, bar, tests.words)
        if wait := self._wait:
            label, began, seconds = wait
            spent = min(time.monotonic() - began, seconds)
            bar = ProgressBar(seconds, spent, width=BAR_WIDTH)
            return self._status_with_bar(label, bar, f"{spent:.0f} of up to {seconds:.0f} s")
        return Group(*self._todos, self._spinner)

    def _status_with_bar(self, label: str, bar: ProgressBar, words: str) -> RenderableType:
        row = Table.grid(padding=(0, 1))
        row.add_row(Text(label, "cyan"), bar, Text(words, "dim"))
        return Group(*self._todos, row)

    def _say_what_is_awaited(self) -> None:
        if tests := self._tests:
            self._print("wait", f"{tests.label}: {tests.words}", "dim")
        else:
            waited = duration_in_words(time.monotonic() - self._activity_began)
            self._print("wait", f"{self._activity}, {waited} so far", "dim")

    def __call__(self, event: Event) -> None:
        self.command = event["command"] if event["type"] in OPENINGS else self.command
        if show := getattr(self, f"_on_{event['type']}", None):
            show(event)

    def _line(self, label: str, text: str, style: str = "dim") -> None:
        if not self._quiet:
            self._print(label, text, style)

    def _print(self, label: str, text: str, style: str) -> None:
        self._heartbeat.note_output()
        self._console.print(Text.assemble((f"{label:<8} ", style), harmless(text)))

    def _on_warning(self, event: Event) -> None:
        self._print("warning", event["message"], "yellow")

    def _on_run_started(self, event: Event) -> None:
        self._line("model", event["model"])

    def _on_run_resumed(self, event: Event) -> None:
        self._line("resume", event["run"])
        self._on_run_started(event)

    def _on_known_fix(self, event: Event) -> None:
        self._line("memory", f"trying the fix of run {event['run']}")

    def _on_proving_again(self, event: Event) -> None:
        self._line("check", f"again, since {some_of(event['changed'], 3)} changed meanwhile")
        self._doing("reflect", ACTIVITIES["reflect"])

    def _on_sandbox_started(self, event: Event) -> None:
        self._line("sandbox", f"{event['kind']}, with {event['python']}")

    def _on_phase_transition(self, event: Event) -> None:
        self._turn = event["iterations"] + (event["phase"] == "plan")
        self._doing(event["phase"], ACTIVITIES.get(event["phase"], ""))

    def _doing(self, phase: str, activity: str) -> None:
        self._wait = self._tests = None
        self._activity, self._activity_began = one_line(activity, 70) or phase, time.monotonic()
        self._spinner.update(
            text=Text.assemble((f"{phase} ", "cyan"), one_line(activity, 70), (self._spent, "dim"))
        )

    def _on_baseline(self, event: Event) -> None:
        if (source := event.get("source")) != "--test":
            self._line(
                "command", f"{event['command']} (from {source})" if source else event["command"]
            )
        if event.get("problem") in NOT_STARTED and not event["passed"]:
            self._line("tests", "did not run")
        elif event["passed"] or event["failed"] or event.get("skipped"):
            self._on_tests_run(event)

    def _on_tests_run(self, event: Event) -> None:
        self._line("tests", _counts(event))

    def _on_test_progress(self, event: Event) -> None:
        done, total = event["done"], event["total"]
        words = progress_in_words(done, total, event["seconds"], event["seconds_left"])
        self._tests = RunningTests(one_line(event["label"], 40), done, total, words)

    def _on_model_started(self, event: Event) -> None:
        self._tests = None  # The critic's model is asked in the same phase as the tests run.

    def _on_briefing(self, event: Event) -> None:
        if self._verbose and event["text"]:
            self._line("sent", event["text"])

    _on_feedback = _on_briefing

    def _on_climb(self, event: Event) -> None:
        self._line("model", f"{event['model']}, since {event['left']} {event['cause']}")

    def _on_model_retry(self, event: Event) -> None:
        self._line("retry", f"in {event['seconds']:g} s: {event['cause']}", "yellow")

    def _on_model_call(self, event: Event) -> None:
        if tokens := event["total_tokens"]:
            cost = event["total_cost_usd"]
            self._spent = f"  [{tokens:,} tokens{f', ${cost:.4f}' if cost else ''}]"
        if self._verbose and event["text"]:
            self._line(f"turn {self._turn}", event["text"], "cyan")

    def _on_tool_started(self, event: Event) -> None:
        self._doing("act", event["name"])

    def _on_progress(self, event: Event) -> None:
        if isinstance(seconds := event.get("seconds"), int | float) and seconds > 0:
            self._wait = one_line(str(event.get("label")), 40), time.monotonic(), seconds

    def _on_tool_call(self, event: Event) -> None:
        self._wait = self._tests = None
        if self._verbose:
            call = f"{event['name']} {event['arguments']}\n{event['result']}"
        else:
            call = one_line(f"{event['name']} {_subject(event['arguments'])}", 80)
            call += f": {one_line(event['result'], 100)}" if event["is_error"] else ""
        self._line(f"turn {self._turn}", call, "red" if event["is_error"] else "cyan")

    def _on_todos(self, event: Event) -> None:
        before = self._todos
        self._todos = [
            Text(
                f"{'  ' * todo['depth']}[{'x' if todo['done'] else ' '}] {todo['index']}."
                f" {one_line(todo['description'], 200)}",
                "green" if todo["done"] else "",
            )
            for todo in event["todos"]
        ]
        for line in () if self._live else self._todos:
            if line not in before:
                self._line("", line.plain)

    def _on_verification(self, event: Event) -> None:
        self._tests = None
        if event["changed"] and event["tests"]:
            self._line("check", f"{_counts(event['tests'])}, in a fresh sandbox")
        if event["status"] not in ("fixed", "done") and event["explanation"]:
            self._line("check", event["explanation"], "yellow")


def _counts(tests: Mapping[str, Any]) -> str:
    skipped, not_run = tests.get("skipped", 0), tests.get("not_run", 0)
    return counts_in_words(tests["passed"], tests["failed"], skipped, not_run)


def _subject(arguments: str) -> str:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        values = json.loads(arguments)
        return next((str(values[name]) for name in SUBJECTS if name in values), "")
    return ""
