"""All that a report says, whatever its format."""

import contextlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from ..guard.verifiers import VerifierOutcome
from ..journal.patch_state import KeptPatch
from .diff import FileDiff, files_of
from .figures import dollars, duration
from .headline import Verdict, verdict_of, was_delivered_since
from .journal import Journal
from .suite import Suite, suite_of
from .suspects import Suspects, suspects_of
from .timeline import Timeline, timeline_of
from .turns import Turn, turns_of


@dataclass(frozen=True, kw_only=True)
class Report:
    run: str
    command: str
    project: str
    """The folder's name alone: a report is passed on, and the path is nobody else's business."""
    started: str
    release: str
    verdict: Verdict
    reason: str
    request: str
    summary: str
    facts: dict[str, str]
    warnings: list[str]
    patch: str
    files: list[FileDiff]
    suite: Suite | None
    verifiers: list[VerifierOutcome]
    suspects: Suspects | None
    timeline: Timeline
    turns: list[Turn]
    """Empty if no turn used a token."""

    @property
    def request_title(self) -> str:
        return {"ask": "Question", "run": "Task"}.get(self.command, "Request")

    @property
    def summary_title(self) -> str:
        return "Answer" if self.reason == "answered" else "Summary"


def report_of(journal: Journal, kept: KeptPatch | None = None) -> Report:
    """With the `kept` patch, the files as they are say whether it is applied, and still proven."""
    state, suite = kept.state() if kept else None, suite_of(journal)
    is_stale = bool(kept and kept.is_stale())
    summary = "" if was_delivered_since(journal, state) else journal.result.text("summary")
    start, result = journal.start, journal.result
    files, turns = files_of(result.text("patch"), result.texts("changed")), turns_of(journal)
    warnings = start.texts("warnings") + [each.text("message") for each in journal.every("warning")]
    return Report(
        run=journal.run,
        command=start.text("command"),
        project=re.split(r"[/\\]", start.text("project"))[-1],
        started=_date(start.number("time")),
        release=start.text("release"),
        verdict=verdict_of(
            journal, state, is_stale=is_stale, seems_worse=bool(suite and suite.seems_worse)
        ),
        reason=result.text("reason"),
        request=start.text("request"),
        summary="\n\n".join(filter(None, [summary, _confidence(journal)])),
        facts=_facts(journal, turns),
        warnings=list(dict.fromkeys(warnings + result.texts("warnings"))),
        patch=result.text("patch"),
        files=files,
        suite=suite,
        verifiers=[
            VerifierOutcome(each.text("name"), each.flag("passed"), each.text("feedback"))
            for each in result.parts("verifiers")
            if each.text("name") != "tests"  # They have a section of their own.
        ],
        suspects=suspects_of(journal, files),
        timeline=timeline_of(journal),
        turns=turns if any(turn.tokens for turn in turns) else [],
    )


def _facts(journal: Journal, turns: list[Turn]) -> dict[str, str]:
    if usage := journal.result.part("usage"):
        tokens = usage.count("input_tokens") + usage.count("output_tokens")
        cost = usage.number("cost_usd")
    else:
        costs = [turn.cost_usd for turn in turns if turn.cost_usd is not None]
        tokens = sum(turn.tokens for turn in turns)
        cost = sum(costs) if len(costs) == len(turns) else None
    climbs = journal.every("climb")
    models = [climb.text("left") for climb in climbs[:1]] + [c.text("model") for c in climbs]
    facts = {
        "Model": " → ".join(models) or journal.start.text("model").partition(",")[0],
        "Sandbox": journal.last("sandbox_started").text("kind"),
        "Turns": str(sum(not turn.is_review for turn in turns)),
        "Tool calls": str(len(journal.every("tool_call"))),
        "Tokens": f"{tokens:,}",
        "Cost": dollars(cost if tokens else cost or 0),
        "Confidence": journal.result.part("confidence").text("level"),
        "Time": duration(journal.seconds),
    }
    return {name: value for name, value in facts.items() if value}


def _confidence(journal: Journal) -> str:
    confidence = journal.result.part("confidence")
    reasons = " ".join(confidence.texts("reasons"))
    return reasons and f"Why the confidence is {confidence.text('level')}: {reasons}"


def _date(timestamp: float | None) -> str:
    with contextlib.suppress(OverflowError, OSError, ValueError):
        if timestamp:
            return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%d %H:%M UTC")
    return ""
