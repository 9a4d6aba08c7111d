"""Printing how a command ended, and giving its exit code."""

import dataclasses
import json
import sys
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from ..result import Counts, Result, Status, Usage
from ..text import counted, harmless, some_of
from .terminal import coloured_diff, console

if TYPE_CHECKING:
    from ..doctor import Finding

ERRORS = (Status.USAGE_ERROR, Status.ENVIRONMENT_ERROR, Status.PROVIDER_ERROR, Status.INTERRUPTED)
WORTH_RESUMING = (Status.LIMIT, Status.INTERRUPTED, Status.PROVIDER_ERROR)


def show_usage_error(message: str, as_json: bool) -> int:
    result = Result(status=Status.USAGE_ERROR, reason="usage_error", summary=message)
    return show_result(result, as_json)


def show_failure(error: BaseException, as_json: bool) -> int:
    from ..running.ending import result_of_failure

    return show_result(result_of_failure(error), as_json)


def label_of(status: str) -> str:
    """Short enough for a column."""
    return (
        "error"
        if status in (Status.ENVIRONMENT_ERROR, Status.PROVIDER_ERROR)
        else status.replace("_", " ")
    )


def spending(usage: Usage) -> list[str]:
    """The tokens and the cost, each only if there was any."""
    tokens = usage.input_tokens + usage.output_tokens
    cost = [f"${usage.cost_usd:.4f}"] if usage.cost_usd else []
    return [f"{tokens:,} tokens", *cost] if tokens else cost


def colour_of(exit_code: int) -> str:
    return {0: "green", 6: "yellow"}.get(exit_code, "red")


def show_result(
    result: Result, as_json: bool, as_markdown: bool = False, is_replay: bool = False
) -> int:
    if result.status in ERRORS:
        console(stderr=True).print(Text.assemble(("devassist: ", "red"), harmless(result.summary)))
    if as_json:
        sys.stdout.write(json.dumps(result.to_dict()) + "\n")
        return result.exit_code
    out = console()
    if result.status not in ERRORS:
        _show_patch(out, result.patch)
        _show_summary(out, result.summary, as_markdown)
    if result.status in ERRORS or (result.status is Status.DONE and not result.changed):
        out = console(stderr=True)  # An answer stands alone on stdout, ready for a pipe.
    if result.changed or result.status not in ERRORS:
        out.print(_verdict(result))
    if not is_replay:
        for line in _next_steps(result):
            out.print(harmless(line))
    return result.exit_code


def _show_patch(out: Console, patch: str) -> None:
    if patch and out.is_terminal:
        out.print(Text("\n") + coloured_diff(patch) + Text("\n"))
    elif patch:
        out.file.write(f"\n{harmless(patch)}\n")  # Rich would turn its tabs into spaces.


def _show_summary(out: Console, summary: str, as_markdown: bool) -> None:
    if as_markdown and out.is_terminal:
        from rich.markdown import Markdown

        out.print(Markdown(harmless(summary), hyperlinks=False), soft_wrap=False)
    elif summary:
        out.file.write(harmless(summary) + "\n")


def _verdict(result: Result) -> Text:
    facts = []
    if result.status not in ERRORS and (tests := result.tests):
        changed = f" -> {_counts(tests.after)}" if tests.after != tests.before else ""
        excused = {"blocked": tests.blocked, "flaky": tests.flaky}
        notes = "".join(f" ({len(names)} {kind})" for kind, names in excused.items() if names)
        facts.append(f"{_counts(tests.before)}{changed}{notes}")
    if result.model:
        turns = [counted(result.iterations, "turn")] * bool(result.iterations)
        facts.append(", ".join([*turns, *spending(result.usage), f"{result.usage.seconds:.1f} s"]))
    label = (result.reason if result.reason == "replay_differs" else result.status).replace(
        "_", " "
    )
    verdict = Text.assemble(
        "\n", (label, f"bold {colour_of(result.exit_code)}"), "  ", " | ".join(facts)
    )
    if (confidence := result.confidence) and result.reason != "critic_rejected":
        reason = "".join(confidence.reasons[:1])  # The gravest; the report has them all.
        verdict.append(harmless(f"\nConfidence: {confidence.level}. {reason}"))
    return verdict


def _next_steps(result: Result) -> list[str]:
    lines = []
    if result.applied:
        deed = "Restored" if result.reason == "undone" else "Applied to"
        lines.append(f"{deed} {some_of(result.changed)}.")
    elif result.changed:
        lines.append(f"The project is unchanged. To take the patch: devassist apply {result.run}")
    if result.status in WORTH_RESUMING and result.iterations:
        lines.append(f"To go on from here: devassist resume {result.run}")
    return lines


def _counts(counts: Counts) -> str:
    return f"{counts.passed} passed, {counts.failed} failed"


def show_findings(findings: "list[Finding]", as_json: bool) -> int:
    is_ready = not any(finding.state == "fail" for finding in findings)
    if as_json:
        checks = [dataclasses.asdict(finding) for finding in findings]
        sys.stdout.write(json.dumps({"ready": is_ready, "checks": checks}) + "\n")
    for finding in () if as_json else findings:
        colour = {"ok": "green", "note": "yellow", "fail": "red"}[finding.state]
        advice = f"\n{'':16}{finding.advice}" if finding.advice else ""
        text = harmless(f"{finding.name:<11}{finding.detail}{advice}")
        console().print(Text.assemble((f"{finding.state:<5}", colour), text))
    return 0 if is_ready else 5
