"""How far a run has come, from its events."""

import contextlib
import json
from dataclasses import dataclass, field
from typing import NamedTuple

from ...events.bus import SUBJECTS
from ...events.describe import counts_in_words, progress_in_words
from ...report.fields import Fields
from ...report.journal import Journal
from ...util.text import one_line, some_of

PHASES = {
    "perceive": "Copying the project and running its tests",
    "plan": "Waiting for the model",
    "act": "Running the model's tools",
    "observe": "Testing the edits",
    "reflect": "Final check, in a fresh sandbox",
    "adapt": "Telling the model why it was rejected",
}
SHOWN_EVENTS = (
    *("run_started", "run_resumed", "sandbox_started", "phase_transition", "warning", "todos"),
    *("baseline", "tests_run", "test_progress", "tool_started", "tool_call", "verification"),
    *("known_fix", "climb", "model_retry", "proving_again", "loop_complete"),
)


class Step(NamedTuple):
    label: str
    text: str
    went_wrong: bool = False


@dataclass
class Progress:
    phase: str = "perceive"
    activity: str = PHASES["perceive"]
    visited: set[str] = field(default_factory=set)
    turn: int = 0
    model: str = ""
    sandbox: str = ""
    steps: list[Step] = field(default_factory=list)
    todos: list[Fields] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    result: Fields = field(default_factory=Fields)

    def take(self, event: Fields) -> None:
        match event.type:
            case "run_started" | "run_resumed":
                self.model, self.result = event.text("model"), Fields()
                self.warnings += event.texts("warnings")
            case "sandbox_started":
                self.sandbox = event.text("kind")
            case "phase_transition":
                self.visited.add(self.phase)
                self.phase = event.text("phase")
                self.activity = PHASES.get(self.phase, "Finishing")
                self.turn = event.count("iterations") + (self.phase == "plan")
            case "tool_started":
                self.activity = f"Running {one_line(event.text('name'), 60)}"
            case "test_progress":
                seconds = event.number("seconds") or 0, event.number("seconds_left")
                words = progress_in_words(event.count("done"), event.count("total"), *seconds)
                self.activity = f"{PHASES.get(self.phase, 'Running the tests')}: {words}"
            case "proving_again":
                self.activity = "Checking again, since the project changed"
                self.steps.append(Step("changed", some_of(event.texts("changed"), 3)))
            case "todos":
                self.todos = event.parts("todos")
            case "warning":
                self.warnings.append(event.text("message", 2000))
            case "loop_complete":
                self.result = event.part("result")
            case _:
                self.steps += filter(None, [_step_of(event, self.turn)])


def progress_of(journal: Journal) -> Progress:
    progress = Progress()
    for event in journal.events:
        if event.type == "baseline" and journal.could_not_start(event):
            progress.steps.append(Step("tests", "did not run", True))
        else:
            progress.take(event)
    return progress


def counts(tests: Fields) -> str:
    return counts_in_words(*map(tests.count, ("passed", "failed", "skipped", "not_run")))


def _step_of(event: Fields, turn: int) -> Step | None:
    match event.type:
        case "baseline" | "tests_run" if event.count("passed") or event.count("failed"):
            return Step("tests", counts(event))
        case "tool_call":
            call = one_line(f"{event.text('name')} {_subject(event.text('arguments'))}", 120)
            error = f": {one_line(event.text('result'), 200)}" * event.flag("is_error")
            return Step(f"turn {turn}", call + error, bool(error))
        case "verification" if event.text("status") not in ("fixed", "done", "clean"):
            return Step("check", event.text("explanation", 600) or "not accepted", True)
        case "verification" if event.texts("changed") and event.part("tests"):
            return Step("check", f"{counts(event.part('tests'))}, in a fresh sandbox")
        case "known_fix":
            return Step("memory", f"trying the fix of run {event.text('run')}")
        case "climb":
            return Step("model", f"{event.text('model')} takes over from {event.text('left')}")
        case "model_retry":
            return Step("retry", event.text("cause", 300), True)
    return None


def _subject(arguments: str) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        values = Fields(json.loads(arguments))
        return next(filter(None, map(values.text, SUBJECTS)), "")
    return ""
