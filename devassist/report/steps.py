"""What each kind of event says in the timeline."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ..events.bus import SUBJECTS
from ..result import EXIT_CODES
from ..util.text import clip, counted, harmless, one_line, some_of
from .fields import Fields

DETAIL_CHARACTERS = 6000
_TURNS_LEFT = re.compile(r"\[\d+ turns? left\]")


@dataclass(frozen=True)
class Step:
    name: str
    subject: str = ""
    details: dict[str, str] = field(default_factory=dict)
    has_failed: bool = False
    fills_the_gap: bool = False
    """It records no duration, but is what the run had been doing since the step before."""


def step_of(event: Fields) -> Step | None:
    describe = DESCRIPTIONS.get(event.type)
    return describe(event) if describe else None


def _details(**texts: str) -> dict[str, str]:
    return {title: clip(text, DETAIL_CHARACTERS) for title, text in texts.items() if text.strip()}


def _tally(counts: Fields) -> str:
    return f"{counts.count('passed')} passed, {counts.count('failed')} failed"


def _model_call(event: Fields) -> Step:
    calls = len(event.parts("calls"))
    outcome = "cut off" if event.flag("cut_off") else counted(calls, "call") if calls else "a reply"
    subject = f"{event.text('model')}: {outcome}"
    return Step("model", subject, _details(Reply=event.text("text")), event.flag("cut_off"))


def _tool_call(event: Fields) -> Step:
    arguments, subject = event.text("arguments"), ""
    try:
        values = json.loads(arguments)
        shown = {
            name: harmless(value if isinstance(value, str) else json.dumps(value))
            for name, value in values.items()
        }
    except (ValueError, AttributeError, RecursionError):
        pass  # A model's broken arguments are shown as it sent them.
    else:
        subject = next((shown[name] for name in SUBJECTS if name in shown), "")
        arguments = "\n".join(
            harmless(name) + (":\n" if "\n" in value else ": ") + value
            for name, value in shown.items()
        )
    details = _details(Arguments=arguments, Result=event.text("result"))
    return Step(one_line(event.text("name"), 64), subject, details, event.flag("is_error"))


def _verification(event: Fields) -> Step:
    status = event.text("status")
    subject = status.replace("_", " ")
    if event.part("tests") and event.texts("changed"):
        subject += f": {_tally(event.part('tests'))}"
    is_accepted = any(status == known and not code for known, code in EXIT_CODES.items())
    details = _details(Explanation=event.text("explanation"))
    return Step("final check", subject, details, not is_accepted, fills_the_gap=True)


def _sent(event: Fields) -> Step | None:
    text = event.text("text")
    if not text or _TURNS_LEFT.fullmatch(text):
        return None
    is_briefing = event.type == "briefing"
    subject = "" if is_briefing else text.partition("\n")[0]
    return Step(event.type, subject, _details(Sent=text), fills_the_gap=is_briefing)


def _climb(event: Fields) -> Step:
    cause = f"{event.text('left')} {event.text('cause')}"
    return Step("next model", f"{event.text('model')}, since {cause}", _details(Cause=cause))


def _retry(event: Fields) -> Step:
    cause = event.text("cause")
    return Step("retry", cause, _details(Cause=cause), has_failed=True)


DESCRIPTIONS: dict[str, Callable[[Fields], Step | None]] = {
    "sandbox_started": lambda event: Step("sandbox", event.text("kind"), fills_the_gap=True),
    "baseline": lambda event: Step("tests", _tally(event)),
    "tests_run": lambda event: Step("tests", _tally(event), fills_the_gap=True),
    "briefing": _sent,
    "feedback": _sent,
    "model_call": _model_call,
    "model_retry": _retry,
    "tool_retry": _retry,
    "tool_call": _tool_call,
    "verification": _verification,
    "climb": _climb,
    "run_resumed": lambda event: Step("resumed", event.text("model")),
    "proving_again": lambda event: Step("project changed", some_of(event.texts("changed"), 3)),
    "known_fix": lambda event: Step("memory", f"the fix of run {event.text('run')}"),
}
