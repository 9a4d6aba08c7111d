"""What the gates make of a verdict: they may hold a patch back, and a mended one is proof."""

import dataclasses
from collections.abc import Sequence

from ..result import Status, VerifierOutcome
from ..util.text import clip, counted, one_line, some_of
from .gates import GateFinding, why_undecided
from .verdict import Verdict

GATES_PASS = "gates_pass"
GATE_UNDECIDED = ("gate_cannot_start", "gate_not_finished")
HELD_BY_A_GATE = ("gate_broken", "gate_fails", *GATE_UNDECIDED)
MOST_SHOWN = 20


def unless_a_gate_objects(
    verdict: Verdict, findings: Sequence[GateFinding], required: Sequence[GateFinding] = ()
) -> Verdict:
    """The verdict with each gate's outcome, held back if one is worse, unknown or still red."""
    verdict = dataclasses.replace(verdict, verifiers=tuple(_outcome(f, required) for f in findings))
    worse = [each for each in findings if each.is_worse]
    still_red = [each for each in required if each.after.outcome == "failed"]
    undecided = [each for each in findings if each.is_undecided]
    if not (worse or still_red or undecided):
        return verdict
    why = _objection((worse or still_red or undecided)[0])
    details = "\n\n".join(map(describe, worse or still_red))
    verdict = dataclasses.replace(verdict, evidence=f"{verdict.evidence}\n{details}".strip())
    if not verdict.has_passed:
        return dataclasses.replace(verdict, explanation=f"{verdict.explanation} {why}".strip())
    if worse:
        return verdict.held_for_a_person("gate_broken", why, is_final=False)
    if still_red:
        held = verdict.held_for_a_person("gate_fails", why, is_final=False)
        return dataclasses.replace(held, status=Status.PARTIAL)
    before = undecided[0].before
    cannot_start = before is not None and before.outcome == "cannot_start"
    return verdict.held_for_a_person(
        "gate_cannot_start" if cannot_start else "gate_not_finished", why
    )


def describe(finding: GateFinding) -> str:
    """What a model needs to satisfy a gate: its new complaints, or else all that it said."""
    gate, new = finding.gate, finding.new
    if finding.is_silenced:
        return _objection(finding)
    if not new or (gate.is_named and not finding.was_red):
        return f"{gate} fails:\n{clip(finding.after.output, 3000)}".strip()
    more = [f"and {len(new) - MOST_SHOWN} more"] if len(new) > MOST_SHOWN else []
    title = f"New complaints of {gate}:" if gate.is_named else f"New {gate.name} errors:"
    return "\n".join([title, *(one_line(str(each), 300) for each in new[:MOST_SHOWN]), *more])


def _objection(finding: GateFinding) -> str:
    gate, before, after = finding.gate, finding.before, finding.after
    if finding.is_undecided:
        return why_undecided(gate, before if before and not before.is_decided else after)
    if finding.is_silenced:
        hidden = some_of([one_line(str(each), 160) for each in finding.new], 2).rstrip(".")
        return f"The patch silences {gate} with a comment that names no rule, and hides: {hidden}."
    if finding.is_worse and not finding.new:
        cause = f": {one_line(after.output, 200).rstrip('.')}" if after.output else ""
        return f"The patch makes {gate} fail{cause}."
    complaints = [one_line(str(each), 160) for each in finding.new or after.complaints]
    listed = some_of(complaints, 2).rstrip(".")
    if finding.is_worse:
        return f"With the patch, {gate} has {counted(len(complaints), 'new complaint')}: {listed}."
    return f"The gate {gate} still fails{f': {listed}' if listed else ''}."


def _outcome(finding: GateFinding, required: Sequence[GateFinding]) -> VerifierOutcome:
    name, is_red = f"gate: {finding.gate.name}", finding.after.outcome == "failed"
    if finding.is_worse or finding.is_undecided or (is_red and finding in required):
        return VerifierOutcome(name, False, _objection(finding))
    if is_red:
        return VerifierOutcome(name, True, "It failed already, and has no new complaint.")
    return VerifierOutcome(name, True, "It failed before the patch." if finding.is_mended else "")
